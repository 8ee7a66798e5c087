import json
import random
import runpy
from pathlib import Path
from unittest.mock import Mock

import pytest

from oncetold.lessons.postings import Wording, build_postings
from oncetold.lessons.recall import Postings, match_strengths

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "recall.py"))
TUNING, HELD_BACK, OTHERS = map(BENCHMARK["read_cases"], ("tuning", "held-back", "others"))


def lesson(summary, keywords="", trigger="", key="", action="", error=""):
    return Wording(summary, keywords.split(", ") if keywords else [], trigger, key, action, error)


def search(text, lessons):
    """Through JSON, as the index stores the postings."""
    postings = Postings(*json.loads(json.dumps(build_postings(lessons))))
    return [lessons[number] for number in match_strengths(text, postings)]


PNPM = lesson("Use pnpm instead of npm to add packages.", "npm, yarn, install, dependency, lockfile, package manager")
MONEY = lesson("Keep money in integer cents.", "price, currency, rounding, invoice, decimal")
VERIFY = lesson("Run the suite first.", "pytest, check in, green")
MEMBERS = lesson("We say members, never customers.", "terminology, wording")
BARE = lesson("Restart the Celery workers after a deploy.")
WARMUP = lesson("Prepare the job first.", "warmup, time zone")
CHINESE = lesson("提交之前必须运行测试", "提交, 测试, 单元测试")
JAPANESE = lesson("日付は必ず協定世界時で保存する", "タイムゾーン, 日付, 時刻")
KOREAN = lesson("금액은 정수로 저장한다", "금액, 가격, 결제")
FRENCH = lesson("Toujours vouvoyer les abonnés dans les courriels.", "vouvoiement, abonné, rédaction")
YAML = lesson("The scripts need the virtualenv.", error="ModuleNotFoundError: No module named 'yaml'")
PORT = lesson("An old watcher holds the socket.", error="Error: listen EADDRINUSE: address already in use :::8123")
LESSONS = [PNPM, MONEY, VERIFY, MEMBERS, BARE, WARMUP, CHINESE, JAPANESE, KOREAN, FRENCH, YAML, PORT]
TRACEBACK = """python tools/sync_catalogue.py --dry-run
Traceback (most recent call last):
  File "/srv/shop/tools/sync_catalogue.py", line 4, in <module>
    from shop.loaders import read_manifest
  File "/srv/shop/shop/loaders.py", line 2, in <module>
    {}
"""
NODE_FAILURE = """node server.js
node:events:497
      throw er; // Unhandled 'error' event
Error: listen EADDRINUSE: address already in use :::8123
    at Server.setupListenHandle [as _listen2] (node:net:1904:16)
    at listenInCluster (node:net:1961:12)
    at Function.listen (/srv/shop/node_modules/express/lib/application.js:635:24)
  code: 'EADDRINUSE', errno: -98, syscall: 'listen', port: 8123
"""
LIBRARIES = {"alone": [], "few": LESSONS, "many": OTHERS.lessons + LESSONS}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("add lodash as a dependency", PNPM),
        ("pnpm", PNPM),
        ("no, I meant pnpm", PNPM),
        ("npm again?! I told you: pnpm", PNPM),
        ("不要用npm，请用pnpm", PNPM),
        ("invoice rounding", MONEY),
        ("charge the fee in euros", MONEY),
        ("you checked that in too early", VERIFY),
        ("you wrote customers again", MEMBERS),
        ("the celery worker has stale code", BARE),
        ("warm up", WARMUP),
        ("which timezone is it", WARMUP),
        ("你又没跑测试就提交了", CHINESE),
        ("タイムゾーンがずれています", JAPANESE),
        ("결제 금액이 틀렸어요", KOREAN),
        ("ecris un courriel aux abonnes", FRENCH),
        (TRACEBACK.format("import yaml\nModuleNotFoundError: No module named 'yaml'"), YAML),
        (NODE_FAILURE, PORT),
    ],
)
def test_the_lesson_comes_first(text, wanted, library):
    assert search(text, LIBRARIES[library] or [wanted])[:1] == [wanted]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "?!",
        "yes, go ahead",
        "add a function to the file",
        "check the name of that module",
        "请解释一下这个函数",
        "このファイルを説明して",
        "이 함수를 설명해 주세요",
        "quelle est la couleur dans les images",
        TRACEBACK.format("total / count\nZeroDivisionError: division by zero"),
    ],
)
def test_other_text_finds_nothing(text):
    assert search(text, LESSONS) == []
    assert [found for each in LESSONS for found in search(text, [each])] == []


FAILURES = {
    "npm ERR! code ERESOLVE unable to resolve dependency tree": """npm install react-spring
npm ERR! code ERESOLVE
npm ERR! ERESOLVE unable to resolve dependency tree
npm ERR! While resolving: storefront@0.1.0
npm ERR! Found: react@19.0.0
npm ERR! peer react@"^18.0.0" from react-spring@9.7.3
npm ERR! Fix the upstream dependency conflict, or retry this command with --force or --legacy-peer-deps""",
    "error: externally-managed-environment": """pip install httpx
error: externally-managed-environment
This environment is externally managed. To install Python packages system-wide, try apt install python3-xyz.
If you wish to install a non-Debian-packaged Python package, create a virtual environment using python3 -m venv.
hint: See PEP 668 for the detailed specification.""",
    "git@example.com: Permission denied (publickey).": """git push origin topic
git@example.com: Permission denied (publickey).
fatal: Could not read from remote repository.
Please make sure you have the correct access rights and the repository exists.""",
    "Cannot connect to the Docker daemon. Is the docker daemon running?": """docker compose up -d
Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?""",
    "undefined reference to `pthread_create'": """make -j4
cc -O2 -Wall -o relay main.o pool.o codec.o
/usr/bin/ld: pool.o: in function `spawn_workers':
pool.c:(.text+0x4c): undefined reference to `pthread_create'
collect2: error: ld returned 1 exit status
make: *** [Makefile:12: relay] Error 1""",
    "bash: python: command not found": "python manage.py check\n/bin/bash: line 1: python: command not found",
}


@pytest.mark.parametrize("others", [[], OTHERS.lessons], ids=["few", "many"])
@pytest.mark.parametrize("error", FAILURES)
def test_a_failure_finds_the_entry_with_its_error_and_no_other(error, others):
    entries = [lesson("The command failed.", error=each) for each in FAILURES]
    assert [found.error for found in search(FAILURES[error], others + entries) if found.error] == [error]


def test_an_empty_library_finds_nothing():
    assert search("pnpm", []) == []


def test_a_lesson_about_a_word_outranks_one_that_mentions_it():
    mention = lesson("Cache the store between builds.", "pnpm, cache, runner")
    assert search("no, I meant pnpm", [mention, PNPM]) == [PNPM, mention]


def test_a_subject_that_a_small_library_shares_is_still_found_in_order():
    lessons = [lesson(f"Use pnpm for tool{number}.") for number in range(10)]
    assert search("pnpm", lessons) == lessons


def test_a_general_question_needs_more_evidence_than_one_about_the_work():
    assert search("explain medical terminology", OTHERS.lessons + LESSONS) == []
    assert search("explain our medical terminology", OTHERS.lessons + LESSONS) == [MEMBERS]


def test_boilerplate_finds_nothing():
    lessons = [lesson(f"Mind widget{n}.", trigger="When touching the gizmo", action="Obey it.") for n in range(200)]
    assert search("touching the gizmo", lessons) == []
    assert search("touching the widget7 gizmo", lessons) == [lessons[7]]


def test_a_long_text_needs_more_evidence():
    story = " ".join(f"otter{number}" for number in range(400))
    assert search(f"{story} yarn", LESSONS) == []
    assert search(f"{story} now install the dependency with yarn or npm", LESSONS) == [PNPM]


def test_the_work_is_bounded_when_every_lesson_shares_one_vocabulary():
    vocabulary, draw = [f"word{number}" for number in range(40)], random.Random(0).sample
    postings = build_postings([lesson(" ".join(draw(vocabulary, 8))) for _ in range(2000)])
    points = Mock(wraps=postings.by_initial)
    match_strengths(" ".join(vocabulary * 5000), postings._replace(by_initial=points))
    assert 0 < points.get.call_count < 30
    assert max(len(postings.points_of(word).split()) for word in vocabulary) == 20


@pytest.mark.parametrize(("cases", "rest"), [(TUNING, HELD_BACK), (HELD_BACK, TUNING)], ids=["tuning", "held back"])
def test_half_are_found_among_two_hundred_and_few_by_mistake(cases, rest):
    found, by_mistake = BENCHMARK["rates"](cases, OTHERS.lessons + rest.lessons)
    assert found >= 0.5
    assert by_mistake <= 0.1
