"""Files in older code pages are read right, or refused with the cause and converted by a repair."""

import json

import pytest

from oncetold.core.errors import Problem
from oncetold.core.text import TextFile, one_line
from support.world import PNPM, entry, told

REPAIR = {"kind": "repair"}
LESSONS, DENY_LIST = ".learnings/LEARNINGS.md", ".learnings/private/deny-list.txt"
SENTENCES = {
    "cp1251": "Всегда используй pnpm вместо npm.",
    "cp1250": "Vždy používej pnpm, protože řeší závislosti a šetří paměť.",
    "cp932": "パッケージは必ずpnpmでインストールする。",
    "gbk": "总是使用pnpm安装依赖，不要用npm。",
}
WESTERN = (
    "Þýðingar eru alltaf á íslensku.",
    "Ära lisa šokolaadi ega žürii faile, see on õige.",
    "Le client Škoda préfère «été»: très bien.",
    "Spørg Tomáš før udgivelsen —— ƒ(x) måles i m³/h……",
)
NAMES = {"cp1251": "Ромашка", "cp1250": "Żółta Łąka", "cp932": "山田商事", "gbk": "蓝鹭科技"}


def dialog(world, staged):
    return world.ask(staged)["tool_input"]["questions"][0]["question"]


@pytest.mark.parametrize("encoding", SENTENCES)
def test_a_repair_shows_a_lesson_file_and_converts_it(world, encoding):
    text = entry("L001", SENTENCES[encoding]).replace("\n", "\r\n")
    world.write(LESSONS, text.encode(encoding))
    staged = world.propose(REPAIR)
    assert SENTENCES[encoding] in dialog(world, staged)
    world.answer(staged)
    assert world.read() == text
    assert SENTENCES[encoding] in world.loaded()


def test_a_western_file_loads_and_converts(world):
    text = entry("L001", "Café à emporter, mañana.")
    world.write(LESSONS, text.encode("cp1252"))
    assert "Café à emporter, mañana." in world.loaded()
    world.save(REPAIR)
    assert world.read() == text


@pytest.mark.parametrize("sentence", WESTERN)
def test_every_western_language_opens(world, sentence):
    world.write(LESSONS, entry("L001", sentence).encode("cp1252"))
    assert [row["summary"] for row in world.json("list")] == [sentence]


@pytest.mark.parametrize("name", ["Škoda", "Žižek", "Þórður", "Mýrdal"])
def test_a_western_deny_list_masks_its_names_once_it_is_converted(world, name):
    world.write(DENY_LIST, name.encode("cp1252"))
    assert "deny-list.txt is not in UTF-8" in world.bad_draft(PNPM)
    world.save(REPAIR, encoding="cp1252")
    world.prompt(f"no, I meant the {name} account")
    assert "the [CLIENT] account" in world.out("signals")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("torn", [b"", b"\xe9"])
def test_a_file_keeps_every_byte(encoding, torn):
    data = "## Café\r\n".encode(encoding) + torn
    assert TextFile(data).encode(TextFile(data).text) == data


@pytest.mark.parametrize(("found", "added"), [("cp1252", "utf-8"), ("utf-8", "cp1252")])
def test_no_file_takes_a_second_encoding(found, added):
    file = TextFile("Café".encode(found))
    with pytest.raises(Problem, match="save it as UTF-8"):
        file.encode(file.text + TextFile("mañana".encode(added)).text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-32"])
def test_session_start_names_a_lesson_file_that_is_not_utf8(world, encoding):
    world.write(LESSONS, entry("L001", "Café à emporter.").encode(encoding))
    assert "LEARNINGS.md is not in UTF-8" in told(world.start())


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_no_byte_order_mark_loads_and_takes_a_lesson(world, encoding):
    path = world.write(LESSONS, entry("L001", "Café à emporter.").encode(encoding))
    assert "Café à emporter." in world.loaded()
    world.learn(summary="Écrire 茶.")
    assert "Écrire 茶." in path.read_bytes().decode(encoding)


def test_lines_that_were_added_as_utf8_survive_a_conversion(world):
    old, added = SENTENCES["cp1251"] + "\n", "- Запускай тесты.\n"
    world.write("CLAUDE.md", old.encode("cp1251") + added.encode())
    world.save(REPAIR)
    assert world.read("CLAUDE.md") == old + added


@pytest.mark.parametrize("encoding", NAMES)
def test_a_name_in_an_older_deny_list_is_never_stored(world, encoding):
    path = world.write(DENY_LIST, NAMES[encoding].encode(encoding))
    world.prompt(f"no, I meant the {NAMES[encoding]} account")
    path.unlink()
    written = world.everything_written()
    assert NAMES[encoding] not in written
    assert json.dumps(NAMES[encoding])[1:-1] not in written


def test_a_hook_says_once_how_to_convert_the_deny_list(world):
    world.write(DENY_LIST, "Ромашка".encode("cp1251"))
    assert "save it as UTF-8" in told(world.prompt("no, I meant pnpm"))
    assert told(world.prompt("no, I meant bun")) == ""


def test_a_wrong_guess_can_be_overruled_and_the_history_holds_no_name(world):
    world.write(DENY_LIST, "蓝鹭科技\n".encode("gbk"))
    world.save(REPAIR, encoding="gb18030")
    assert world.read(DENY_LIST) == "蓝鹭科技\n"
    [history] = world.project.rglob("*.jsonl")
    assert json.dumps("蓝鹭")[1:-1] not in history.read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "no-such-page", "hex"])
def test_an_encoding_that_cannot_read_the_file_is_refused(world, encoding):
    world.write("CLAUDE.md", SENTENCES["cp1251"].encode("cp1251"))
    assert "give another `encoding`" in world.bad_draft(REPAIR, encoding=encoding)


def test_a_file_that_changed_since_the_draft_is_not_converted(world):
    world.write("CLAUDE.md", SENTENCES["cp1251"].encode("cp1251"))
    staged = world.propose(REPAIR)
    path = world.write("CLAUDE.md", "Другой текст.".encode("cp1251"))
    world.answer(staged)
    assert path.read_bytes() == "Другой текст.".encode("cp1251")


@pytest.mark.parametrize("encoding", SENTENCES)
def test_a_rule_is_not_mixed_into_an_older_file(world, encoding):
    world.write("CLAUDE.md", SENTENCES[encoding].encode(encoding))
    draft = {"kind": "promote", "lesson": world.learn(), "target": "CLAUDE.md"}
    assert "save it as UTF-8" in world.bad_draft(draft, rule=SENTENCES[encoding])


def test_a_western_instruction_file_refuses_what_it_cannot_hold(world):
    world.write("CLAUDE.md", "Café first.\n".encode("cp1252"))
    draft = {"kind": "promote", "lesson": world.learn(), "target": "CLAUDE.md"}
    assert "save it as UTF-8" in world.bad_draft(draft, rule="Use 茶.")


@pytest.mark.parametrize("encoding", SENTENCES)
def test_a_pasted_conversation_is_read_right(world, encoding):
    said = f"no, I meant {SENTENCES[encoding]}"
    text = f"User: Add zod.\n\nAssistant: {SENTENCES[encoding]}\n\nUser: {said}\n"
    report = world.json("scan", world.write("paste.txt", text.encode(encoding)))
    assert report["candidates"][0]["quote"] == said


def test_one_line_keeps_the_spaces_in_code():
    assert one_line(" Run  `sed 's/  */ /'`,\n\tand a lone `  too ") == "Run `sed 's/  */ /'`, and a lone ` too"
