import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import oncetold
from oncetold.scanning.detector import SIGNALS, detect, is_wrap_up

LOG = "2026-01-15 09:30:00 worker: still failing, never use --force\n"


def labelled_sentences():
    for line in Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            yield label, line


@pytest.mark.parametrize(("label", "prompt"), list(labelled_sentences()))
def test_sentence_gets_its_label(label, prompt):
    assert detect(prompt) in (SIGNALS if label == "signal" else [label])


def test_a_first_prompt_needs_stronger_cues():
    assert detect("the total is wrong") == "correction"
    assert detect("the total is wrong", first_turn=True) == "none"
    assert detect("no, I meant pnpm", first_turn=True) == "correction"
    assert detect("From now on, always use pnpm.", first_turn=True) == "rule"


@pytest.mark.parametrize(
    "prompt",
    [
        "what does this print?\n```\nno, that's wrong\nnever use npm\n```",
        "what does this print?\n```\nthat's wrong",
        "explain this\n~~~\nthat's wrong\n~~~",
        "> no, I meant pnpm\n\nwho wrote this?",
        "look at the log:\nuse --force not -f\nthat is wrong, try again",
        "here is the output:\n\nuse --force not -f",
        "it says: never edit generated files",
        "error: that is wrong, try again",
        "npm ERR! still failing\nnpm ERR! you forgot a script",
        "explain\n    raise Oops(that is wrong)",
        "consider this feedback:\n\nyou forgot the null check",
        f"explain these lines\n{LOG}",
        "translate “no, that's wrong” into French",
        "grep for 'you forgot' in the templates",
        "「違います」を英語に翻訳して",
        "<task-notification>Done. Never rerun it.</task-notification>",
        "",
    ],
)
def test_cues_in_code_logs_and_quotations_are_not_the_users(prompt):
    assert detect(prompt) == "none"


@pytest.mark.parametrize(
    "prompt",
    [
        "still failing:\n```\nValueError\n```",
        "```\nValueError\n```\nsame error",
        "same error: KeyError in load()",
        f"{LOG}that didn't fix it",
        "[Image #1] still failing",
    ],
)
def test_a_complaint_beside_a_paste_counts(prompt):
    assert detect(prompt) == "retry"


def test_the_users_own_feedback_is_not_a_paste():
    assert detect("my feedback: too formal") == "correction"
    assert detect("#3 is wrong") == "correction"
    assert detect("[Image #2] no, the left one") == "correction"


def test_a_huge_prompt_is_judged_by_its_start_and_end():
    paste = LOG * 80_000
    assert detect(f"no, I meant pnpm\n{paste}") == "correction"
    assert detect(f"{paste}that's wrong") == "correction"
    assert detect(paste) == "none"
    assert detect("explain\n```\n" + "that's wrong\n" * 400_000 + "```") == "none"


@pytest.mark.parametrize("prompt", ["use uv", "put it in docs/", "pnpm please", "not on main", "nimm uv", "用 uv"])
def test_a_redirection_after_a_denial_is_a_correction(prompt):
    assert detect(prompt, after_denial=True) == "correction"


@pytest.mark.parametrize(
    "prompt",
    [
        "User denied permission",
        "Denied by the test.",
        "Permission denied. Do not retry.",
        "Not allowed in this mode",
        "The user rejected this call, stop and wait for instructions.",
        "No reason given",
        "continue",
        "ok go ahead",
    ],
)
def test_a_hosts_words_or_a_go_ahead_after_a_denial_are_not(prompt):
    assert detect(prompt, after_denial=True) == "none"


def test_without_a_denial_a_redirection_is_a_task():
    assert detect("use uv") == "none"


def test_own_cues_win():
    cues = {"correction": ["Off  Brand", "ダサ"], "rule": ["house style"], "none": ["try again"], "approval": ["+1"]}
    assert detect("this is OFF brand.", cues=cues) == "correction"
    assert detect("ちょっとダサめ", cues=cues) == "correction"
    assert detect("House style: no serial comma", first_turn=True, cues=cues) == "rule"
    assert detect("off brand, try again", cues=cues) == "none"
    assert detect("+1", cues=cues) == "approval"


def test_own_cues_are_whole_words_outside_code():
    cues = {"correction": ["meh", "", " "], "unknown": ["somehow"]}
    assert detect("somehow add a link", cues=cues) == "none"
    assert detect("somehow meh", cues=cues) == "correction"
    assert detect("run this\n```\nmeh\n```", cues=cues) == "none"


def test_thousands_of_own_cues():
    cues = {"retry": [f"code {number}" for number in range(20_000)]}
    assert detect("got code 19999", cues=cues) == "retry"


@pytest.mark.parametrize(
    "prompt",
    [
        *("that's all for today", "thanks, we're done", "let's wrap up", "ship it", "that's it, thanks"),
        *("Looks good, ship it!", "ok lets call it a day", "das war's für heute", "c'est tout pour aujourd'hui"),
        *("eso es todo por hoy", "por hoje é só", "è tutto per oggi", "dat was het voor vandaag", "det var allt"),
        *("to wszystko na dziś", "to je pro dnešek vše", "bugünlük bu kadar", "на сегодня всё", "на сьогодні все"),
        *("今天就到这里", "今天就到這裡", "今日はここまで", "오늘은 여기까지"),
    ],
)
def test_wrapping_up(prompt):
    assert is_wrap_up(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        *("thanks", "are we done?", "we're not done", "when we're done, open a PR", "wrap it up in a function"),
        *("that's all wrong", "how do we ship it to customers?", "ship it, then add the docs", 'print "goodbye"', ""),
    ],
)
def test_not_wrapping_up(prompt):
    assert not is_wrap_up(prompt)


def test_any_text_gets_a_label():
    pieces = [
        *"\"'`“”「」\n\t .,:?!-_|*@^<>$()[]\0\ud800\u0301ßİﷺ不아я😀",
        "```",
        "no",
        "still",
        "error:",
        " '",
        "log:\n",
    ]
    chance = random.Random(7)
    for _ in range(400):
        prompt = "".join(chance.choices(pieces, k=chance.randrange(30)))
        assert detect(prompt, after_denial=True, cues={"rule": [prompt[:2]]}) in (*SIGNALS, "approval", "none")
        assert detect(prompt) in (*SIGNALS, "approval", "none")


def test_under_an_ascii_locale():
    script = (
        "import sys; from oncetold.scanning.detector import detect;"
        "print(detect('that is wrong'), detect('\\u4e0d\\u5bf9'))"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    env = {**os.environ, **ascii_only, "PYTHONPATH": str(Path(oncetold.__file__).parent.parent)}
    output = subprocess.check_output([sys.executable, "-S", "-c", script], env=env, text=True)
    assert output.split() == ["correction", "correction"]
