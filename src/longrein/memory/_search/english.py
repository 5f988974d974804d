"""What search knows of English beyond FTS5's stemmer."""

import re

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could
    d did do does doing during each for from had has have having he her here hers him his how i if in into
    is it its just ll m many me might more most much my of on or other our re s she should so some such t
    than that the their them then there these they this those to too ve very was we were what when where
    which while who whom whose why will with would you your
"""
_TASK_WORDS = """
    ahead better bit commit faster fine good great happens investigate keep looks nice push review undo
    assert assertion assertionerror equal exception expected false js none py received true ts
    add added adds anything broken bug bugs change changed changes check code continue create don edit error
    errors everything explain fail failed failing fails failure feature file files find fix fixed fixes
    function get go hello help hi implement improve issue it let like look make makes need needs new no not
    now ok okay only out pass passes please problem project remove repo repository right run say see show
    something sure task tell test tests thanks thing things try up update use used using want why work works
    write wrong yes
"""
_EDIT_WORDS = """
    add adjust allow avoid change clarify clean cleanup correct create delete drop enable ensure extract fix
    handle implement improve move polish prevent refactor reformat remove rename reorder rephrase replace
    revise reword rewrite simplify support tidy tweak update
    chore clear feat instead little minor misc simple small unnecessary unused via without
    argument case class comment docstring edge function grammar helper line method name parameter spelling
    typo variable wording
"""
_IRREGULAR = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
    child/children choose/chose/chosen come/came draw/drew/drawn drive/drove/driven eat/ate/eaten
    fall/fell/fallen feel/felt find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen
    get/got/gotten give/gave/given go/went/gone grow/grew/grown hang/hung hear/heard hide/hid/hidden
    hold/held index/indices keep/kept know/knew/known lead/led leave/left lose/lost make/made mean/meant
    meet/met pay/paid person/people run/ran say/said see/saw/seen sell/sold send/sent sleep/slept
    speak/spoke/spoken spend/spent take/took/taken teach/taught tell/told think/thought throw/threw/thrown
    win/won write/wrote/written
"""
_ENDING = re.compile(r"(?<=...)(?:ings?|e[ds]?|s)$")

STOP_WORDS = frozenset(_STOP_WORDS.split())
TASK_WORDS = frozenset(_TASK_WORDS.split())
"""Words that any task may have, so that sharing one says nothing."""
FORMS = {form: tuple(forms.split("/")) for forms in _IRREGULAR.split() for form in forms.split("/")}


def stem(word: str) -> str:
    """Enough to take `releasing` for `release`, where FTS5 cannot be asked."""
    root = _ENDING.sub("", word)
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] else root


EDIT_STEMS = frozenset(map(stem, _EDIT_WORDS.split()))
"""Kinds of edit, and parts that all code has. They say how something changes, and not what."""
