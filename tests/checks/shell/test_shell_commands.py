"""Words, redirect targets, limits, and properties that hold for any script."""

import random
import shlex

import pytest

from oncetold.checks.shell.parser import commands_in, read_commands
from oncetold.checks.shell.plain import plain_call
from oncetold.checks.shell.words import MAX_NESTING, MAX_SCRIPT_LENGTH, OverLimit

FRAGMENTS = [
    *" \t\n;&|<>(){}[]'\"`\\$#!=*-2a\0é",
    *shlex.split("$( ${ $(( )) (( [[ ]] << <<- <<< <( ;; && $\\' \\\\x \\\\u EOF x= x=( $x $@ f() f"),
    *(f" {word} " for word in shlex.split("if then fi for in do done case esac function time shift echo printf cat")),
    *(
        f" {word} "
        for word in shlex.split("sudo env -S bash -c eval xargs find -exec python -m su git nvm trap uv run")
    ),
]


def words_in(script):
    return [command.words for command in commands_in(script)]


def test_a_wrapper_is_listed_before_what_it_runs():
    commands = commands_in("/usr/bin/sudo -u web NPM.EXE i > log")
    assert [command.words for command in commands] == [["sudo", "-u", "web", "NPM.EXE", "i"], ["NPM", "i"]]
    assert [command.writes for command in commands] == [["log"], []]


def test_unknown_expansions_stay_as_written():
    assert words_in('ls "$HOME/a b" ${x%.c} $(pwd) ~ *.c ""') == [
        ["pwd"],
        ["ls", "$HOME/a b", "${x%.c}", "$(pwd)", "~", "*.c", ""],
    ]


@pytest.mark.parametrize(
    ("script", "writes"),
    [
        ("a > one >> 'two 2' 2> three &> four &>> five >| six", ["one", "two 2", "three", "four", "five", "six"]),
        ("a >& one 3<> two {fd}> three", ["one", "two", "three"]),
        ("a 2>&1 >&2 >&- < in <<< text", []),
        ("a '>' b \\> c \"> d\"", []),
        ("[[ a > b ]]; (( a > b ))", []),
        ("a > >(b > one)", ["one"]),
        ("> one", ["one"]),
        ("{ a; b; } > one; for x in y; do a; done >> two", ["one", "two"]),
        ("cat <<EOF > one\na > b\nEOF", ["one"]),
        ("sudo sh -c 'a > one'", ["one"]),
        ('out=gen; a > "$out/one"', ["gen/one"]),
    ],
)
def test_writes_are_the_targets_of_output_redirects(script, writes):
    assert [target for command in commands_in(script) for target in command.writes] == writes


def test_a_redirect_without_a_program_belongs_to_the_null_command():
    assert words_in("> log") == [[":"]]


@pytest.mark.parametrize(
    "broken",
    [
        "'a",
        '"a',
        "`a",
        "$(a",
        "${a",
        "(a",
        "a)",
        "{ a",
        "a &&",
        "| a",
        "a >",
        "if a; then b",
        "fi",
        "a;;",
        "[[ a",
        "\0",
    ],
)
def test_a_syntax_error_gives_nothing(broken):
    assert commands_in(f"npm install; {broken}") == []


@pytest.mark.parametrize("inner", ['bash -c "it\'s"', "echo `it's`", "cat <<EOF\n$(it's\nEOF"])
def test_a_syntax_error_in_text_parsed_later_spares_the_script_around_it(inner):
    assert ["npm", "install"] in words_in(f"{inner}\nnpm install")


@pytest.mark.parametrize("pattern", ["", "  ", "npm 'install", "'npm'; npm"])
def test_a_malformed_pattern_matches_nothing(pattern):
    assert not commands_in("npm install")[0].matches(pattern)


def test_each_pattern_word_needs_an_argument_of_its_own():
    assert commands_in("ssh -v -v")[0].matches("ssh -v -v")
    assert not commands_in("ssh -v")[0].matches("ssh -v -v")


def test_a_function_that_calls_itself_is_followed_once():
    assert words_in("f() { a; f; }; f") == [["f"], ["a"], ["f"]]


def test_the_size_limit():
    script = "npm install #".ljust(MAX_SCRIPT_LENGTH, "x")
    assert words_in(script) == [["npm", "install"]]
    assert words_in(script + "x") == []
    with pytest.raises(OverLimit):
        read_commands(script + "x")


@pytest.mark.extended
def test_a_long_script_of_short_statements_is_read_to_its_end():
    assert words_in("echo a;\n" * 30_000 + "npm install")[-1] == ["npm", "install"]


@pytest.mark.parametrize(
    ("opener", "closer"),
    [("( ", " )"), ('a "$(', ')"'), ('a >"$(', ')"'), ("if a; then ", "; fi"), ("sudo ", ""), ("eval ", "")],
)
def test_the_nesting_limit(opener, closer):
    def nested(depth):
        return opener * depth + "npm install" + closer * depth

    assert ["npm", "install"] in words_in(nested(MAX_NESTING - 1))
    assert words_in(nested(MAX_NESTING + 1)) == []


@pytest.mark.parametrize(
    "script",
    [
        "x=ab; " + "x=$x$x; " * 60 + "a",
        f"f0() {{ a {'b' * 5000}; }}; " + "".join(f"f{n + 1}() {{ f{n}; f{n}; }}; " for n in range(40)) + "f40",
    ],
    ids=["variables", "functions"],
)
def test_a_script_that_doubles_at_each_step_is_given_up_on(script):
    assert commands_in(script) == []


def test_subshells_that_start_like_arithmetic_are_not_tried_twice_at_every_level():
    assert ["npm", "install"] in words_in("$((" * 20 + "npm install" + ") )" * 20)


def test_random_text_never_raises_and_a_plain_call_is_what_the_grammar_reads_too():
    rng = random.Random(4)
    for _ in range(5000):
        script = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 12)))
        commands = commands_in(script)
        assert all(command.words for command in commands), script
        if words := plain_call(script):
            assert (commands[0].typed, commands[0].writes) == (words, []), script


def test_quoted_text_comes_back_as_it_went_in_through_any_number_of_shells():
    rng = random.Random(5)
    for _ in range(500):
        words = ["tool", *("".join(rng.choices(FRAGMENTS, k=4)).replace("\0", "") for _ in range(3))]
        script = shlex.join(words)
        for _ in range(rng.randint(0, 3)):
            script = f"{rng.choice(['bash -c', 'eval', 'sudo sh -ec'])} {shlex.quote(script)}"
        assert words_in(script)[-1] == words, script
