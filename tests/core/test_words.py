import pytest

from oncetold.core.words import likeness, same_topic, terms


@pytest.mark.parametrize(
    "forms",
    [
        "commit commits committed committing",
        "dependency dependencies",
        "migrate migration migrations migrating",
        "install installs installed installation",
        "cache caches cached caching",
        "name names named naming",
        "log logs logged logging",
        "add adds added adding",
        "format formats formatted formatting",
        "deploy deployed deployment",
        "delete deleting deletion",
        "capitalise capitalized capitalisation capitalization",
        "colour colors",
        "class classes",
        "status statuses",
        "fix fixes fixed",
        "cancel cancelled canceled",
        "write wrote written writing",
        "setting settings",
        "string strings",
        "API APIs",
        "café CAFE cafe\u0301",
        "Straße strasse",
        "ｐｎｐｍ pnpm",
        "миграция миграции миграцию",
        "패키지 패키지를 패키지는",
        "サーバー サーバ",
    ],
)
def test_the_forms_of_a_word_are_one_term(forms):
    assert len(terms(forms)) == len(forms.split())
    assert len(set(terms(forms))) == 1


@pytest.mark.parametrize(
    "pair",
    [
        "file fill",
        "role roll",
        "plan plane",
        "custom customer",
        "product production",
        "new news",
        "c++ c#",
        "str string",
    ],
)
def test_different_words_stay_apart(pair):
    assert len(set(terms(pair))) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No, I meant pnpm!", ["pnpm"]),
        ("don’t use npm🙏", ["npm"]),
        ("`pnpm`/yarn—npm", ["pnpm", "yarn", "npm"]),
        ("[CREDENTIAL] for [HOST]", []),
        ("7 429 5432 1700000000", ["429", "5432"]),
        ("请安装pnpm的依赖", ["安装", "pnpm", "依赖"]),
        ("pnpmでテストを実行して", ["pnpm", "テスト", "実行"]),
        ("npm으로 설치해", ["npm", "설치"]),
        ("ちがう", ["ちが", "がう"]),
        ("", []),
        ("\ud800 \0 \u0301", []),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_a_reworded_correction_has_the_same_topic():
    first = set(terms("no, run the tests before committing"))
    assert same_topic(first, set(terms("I told you to run tests before you commit")))
    assert not same_topic(first, set(terms("no, the heading is too long")))


def test_likeness_runs_from_nothing_to_everything():
    assert likeness(set(), set()) == likeness({"a"}, {"b"}) == 0
    assert likeness({"a", "b"}, {"a", "c"}) == 0.5
    assert likeness({"a"}, {"a"}) == 1
