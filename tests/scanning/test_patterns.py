import pytest

from oncetold.scanning.detector import Passage, fold, languages_of, tokenize


def matches(pattern, text):
    cues = {"fillers": ["ok"], "classes": ["@colour red blue"]}
    return Passage(tokenize(fold(text)), cues, with_stems=True).strength([pattern]) > 0


@pytest.mark.parametrize(
    ("pattern", "hit", "miss"),
    [
        ("a|b_c d", "b c d", "b d"),
        ("a (b) c", "a c", "a x c"),
        ("(a) b", "b", "a"),
        ("a _ c", "a x c", "a, c"),
        ("a (_) c", "a x c", "a x y c"),
        ("a .. c", "a x y c", "a x, c"),
        ("a ... c", "a x, c", "a x. c"),
        ("^ a", "OK, a", "b, a"),
        ("< a", "b, ok a", "b a"),
        ("a >", "a, b", "a b"),
        ("a $", "b a!", "a, b"),
        ("a ~b", "a c", "a b"),
        ("-b a", "c a", "b a"),
        ("wrong*", "wrongly", "wring"),
        ("*ed", "moved", "edit"),
        ("too @colour", "too blue", "too green"),
        ("不对 了", "这不对了", "不很对了"),
    ],
)
def test_notation(pattern, hit, miss):
    assert matches(pattern, hit)
    assert not matches(pattern, miss)


def test_spelling_is_evened_out_and_names_hold_no_words():
    text = "Ça N’est PAS ça... see docs/wrong.md --no-verify!!"
    assert tokenize(fold(text)) == ["ca", "nest", "pas", "ca", ",", "see", "name", "name", "!"]


@pytest.mark.parametrize(
    ("text", "languages"),
    [
        ("let the old process die and restart it", ["en"]),
        ("rebase main", ["en"]),
        ("das ist nicht richtig", ["de"]),
        ("テストを追加", ["en", "ja"]),
        ("添加测试", ["en", "zh"]),
    ],
)
def test_only_the_needed_cue_files_are_read(text, languages):
    assert languages_of(tokenize(fold(text))) == languages
