from support.api import bash, call, say
from support.client import allow, deny, denying_slowly


def play_corrections(host, refuse):
    with host.session() as session:
        session.send("Add zod.", bash("ls missing"), bash("ls missing"), say("Added."), decide=allow)
        session.send("no, I meant pnpm", bash("touch a"), say("ok"), decide=refuse)
        session.send("Go on.", bash("touch b"), decide=lambda ask: {**deny(ask, ""), "interrupt": True})


def test_scan_reads_what_the_client_wrote(bare_host, world, counts):
    play_corrections(bare_host, lambda ask: deny(ask, "no, I meant b.txt"))
    assert counts() == (3, 1, 3)
    found = {(candidate["kind"], candidate["context"]) for candidate in world.json("scan")["candidates"]}
    assert found == {("correction", "Bash ls missing"), ("denial", "Bash touch a"), ("error", "Bash ls missing")}


def test_scan_adds_nothing_to_what_the_hooks_caught(host, world):
    play_corrections(host, denying_slowly(world, "no, I meant b.txt"))
    assert {signal["kind"] for signal in world.json("signals")} == {"correction", "denial", "error"}
    report = world.json("scan")
    assert (report["turns"], report["new_signals"], len(report["candidates"])) == (3, 0, 3)


def test_edits_rebuilds_what_the_agent_and_its_subagent_left(bare_host, world):
    new, old, shared = world.project / "new.py", world.write("old.py", "x = 1\r\n\ty = 1\r\n"), world.project / "sub.py"
    world.write("sub.py", "p = 1\n\nq = 1\n")
    with bare_host.session() as session:
        session.send(
            "Write them.",
            call("Write", file_path=str(new), content="a = 1  \nb = 2\n"),
            call("Edit", file_path=str(new), old_string="b = 2", new_string="b = 3"),
            call("Read", file_path=str(old)),
            call("Edit", file_path=str(old), old_string="x = 1", new_string=""),
            call("Agent", description="edit", prompt="Edit it.", run_in_background=False),
            call("Read", file_path=str(shared)),
            call("Edit", file_path=str(shared), old_string="q = 1", new_string="q = 2"),
            say("Edited."),
            say("Done."),
            decide=allow,
        )
    assert "nothing has changed in the 3 files" in world.out("edits")
    world.write("new.py", "a = 1\nb = 4\n")
    world.write("sub.py", "p = 5\n\nq = 2\n")
    output = world.out("edits")
    assert "-b = 3\n+b = 4" in output
    assert "-p = 1\n+p = 5" in output
    assert "old.py" not in output
