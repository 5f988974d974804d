"""An agent's Markdown on its way into messages, judged by the Bot API's own checks."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein._channels.chat.render.markdown import render
from longrein._channels.telegram.splitter import entities, split
from rig import telegram


def shown(markdown, limit=4096):
    """Each message as Telegram would show it. One that it would refuse raises."""
    messages = []
    for part in split(render(markdown), limit):
        assert len(entities(part)) <= 100
        assert telegram.units(part.text) <= limit
        messages.append(telegram.content({"text": part.text, "entities": entities(part)}))
    return messages


def styles(*messages):
    return [
        (e["type"], m["text"].encode("utf-16-le")[2 * e["offset"] :][: 2 * e["length"]].decode("utf-16-le"))
        for m in messages
        for e in m["entities"]
    ]


def ink(text):
    return "".join(text.split())


PROGRAMMERS_TEXT = [
    *("Vec<String> and HashMap<K, V>", 'File "<stdin>", line 1', "$HOME/$USER", "a || b || c"),
    *('<div class="a">\n  <b>x</b> &amp; &lt;\n</div>', "<Button onClick={() => go()} />", "<!-- x -->"),
    *("<a@b.co> <std::vector> <http://localhost:3000>", "#include <a.h>", r"$\alpha$ \(x\)"),
    *('__init__.py and __name__ == "__main__"', "self.__x = y__", "snake_case_name", "___x___"),
    *("2*3*4 and 2 * 3 * 4", "x**2 + y**2", "(a)*(b)*(c)", "(*p)*(q)", "f(*args, **kwargs)", "/*note*/"),
    *("*.py, *.md", "**/*.py and **/*.md", "~/a and ~/b"),
    *(r"C:\Users\_x\*.py \\server\share", r"\[a-z\]\* \d+\.\|", "make \\\n  all"),
    *("handlers[0](event)", '"s"[0](a.b)', "[&](x) {}", "[](int)", "[x]()", "[x]: y", r"[a](b\_c.py)"),
    *('[x](a.py "title")', "def f():\n    return 1", ">>> 1 + 1\n2", ">= 3", "title\n====="),
    "👩‍👩‍👧 🇧🇷 é 注意",
]


def test_a_programmers_text_stays_as_it_was_written():
    assert {text: shown(text) for text in PROGRAMMERS_TEXT} == {
        text: [{"text": text, "entities": []}] for text in PROGRAMMERS_TEXT
    }


@pytest.mark.parametrize(
    ("markdown", "text", "expected"),
    [
        ("😀 **a** *b* ~~c~~", "😀 a b c", [("bold", "a"), ("italic", "b"), ("strikethrough", "c")]),
        (
            "# Title\n\n> `a<b>`",
            "Title\n\na<b>",
            [("bold", "Title"), ("blockquote", "a<b>"), ("code", "a<b>")],
        ),
        ("- a\n  - b\n\n7. c", "• a\n    • b\n\n7. c", []),
        ("- old\n+ new", "- old\n\n+ new", []),
        ("```py\n  **x** `y`\n\n\tz\n```", "  **x** `y`\n\n\tz", [("pre", "  **x** `y`\n\n\tz")]),
        ("```\nnever closed", "never closed", [("pre", "never closed")]),
        ("[`docs`](https://example.com/a)", "docs", [("text_link", "docs")]),
        ("[add](src/a.py)", "add (src/a.py)", [("code", "src/a.py")]),
        ("[`src/a.py`](src/a.py)", "src/a.py", [("code", "src/a.py")]),
        ("[app](http://localhost:3000)", "app (http://localhost:3000)", [("code", "http://localhost:3000")]),
    ],
)
def test_markdown_becomes_styles(markdown, text, expected):
    (message,) = shown(markdown)
    assert (message["text"], styles(message)) == (text, expected)


@pytest.mark.parametrize(
    ("markdown", "table"),
    [
        ("| **name** | n |\n|---|--:|\n| a | 10 | extra |", "name | n\na    | 10 | extra"),
        ("|op|use|\n|-|-|\n|`a || b`|c \\| d|", "op     | use\na || b | c \\| d"),
        ("> |a|b|\n> |-|-|\n> |1|2|", "a | b\n1 | 2"),
    ],
)
def test_a_table_is_aligned_and_keeps_every_cell(markdown, table):
    assert styles(*shown(markdown))[-1] == ("pre", table)


def test_a_block_that_fits_a_message_is_not_cut():
    block = "a = 1\n" * 9 + "\n" + "b = 2\n" * 2 + "c = 3"
    listed = "".join(f"  {row}\n" for row in f"```\n{block}\n```".split("\n"))
    for markdown in (f"{'word ' * 12}\n```\n{block}\n```", f"- x\n{listed}- {'word ' * 30}"):
        assert styles(*shown(markdown, 100)) == [("pre", block)]


def test_no_style_is_lost_to_the_limit_of_a_hundred():
    names = [f"n{number}" for number in range(450)]
    markdown = "**a *b " * 8 + " ".join(f"`{name}`" for name in names) + " c* d**" * 8
    assert [text for style, text in styles(*shown(markdown)) if style == "code"] == names


MARKS = [*"*_`~[]()<>|\\#-+!&\n\t ", "**", "```", "\n\n", "\n> ", "\n- ", "\n|-|-|\n", "](", "    ", "\r\n"]
WORDS = ["a", "Z", "é", "😀", "注", "a.b", "http://x", "[q](https://a.bc)"]
soup = st.lists(st.sampled_from(MARKS + WORDS), max_size=120).map("".join)
limits = st.sampled_from([100, 101, 257, 4096])


@settings(max_examples=300)
@given(soup, st.integers(1, 6), limits)
def test_every_part_is_accepted_and_no_word_is_lost(markdown, times, limit):
    markdown = f"{markdown}\n" * times
    messages = shown(markdown, limit)
    said = "".join(message["text"] for message in messages)
    assert ink(said) == ink(render(markdown).text)
    assert said.count("😀") == markdown.count("😀")


code_lines = st.lists(st.sampled_from([*MARKS[:-10], *WORDS, "x" * 70]), max_size=12).map("".join)


@settings(max_examples=150)
@given(st.lists(code_lines, min_size=1, max_size=30).map("\n".join), st.integers(0, 40), limits)
def test_no_character_of_code_is_lost(code, words, limit):
    fence = "`" * (len(code) + 3)
    parts = [text for _, text in styles(*shown(f"{'word ' * words}\n{fence}\n{code}\n{fence}\nEnd.", limit))]
    assert ink("".join(parts)) == ink(code)
    rows = [row.rstrip() for part in parts for row in part.split("\n")]
    if max(map(telegram.units, code.split("\n"))) < limit // 2:  # Indentation too, where no line is cut.
        assert [row for row in rows if row] == [row.rstrip() for row in code.split("\n") if row.strip()]


def test_no_input_is_slow():
    def seconds(text):
        started = time.process_time()
        assert [entities(part) for part in split(render(text), 4096)]
        return time.process_time() - started

    texts = [unit * (12_000 // len(unit)) for unit in ("![", "[a](", "**a*", "`a ``", "> ", "- ", "\\")]
    texts += ["|a|\n|-|\n" + unit * 20_000 for unit in ("`", "\\", "|", "> ")]
    texts += ["a" + " " * 1_000_000 + "b", "😀*[" * 300_000]
    assert [text[:20] for text in texts if seconds(text) > 2] == []
