"""Text with combining marks, and text without spaces."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import longrein
from longrein._core.disk import database
from longrein.memory import Memory
from longrein.memory._store.database import _MIGRATIONS
from longrein.testing import FakeAgent
from rig import repos

# A query, a text that has it, and one that has only the same letters.
CASES = {
    "Hindi": ("किताब", "यह किताब नई है", "कातिब ने कुतुब देखा"),
    "Hindi, inflected": ("किताब", "किताबें नई हैं", "कुत्ता बाहर है"),
    "Hindi, in a path": ("दिन/रात", "देखो दिन/रात.md", "दान/रीत"),
    "Hindi, without its nukta": ("फाइल", "नई फ़ाइल", "नया फूल"),
    "Hindi, with its nukta": ("फ़ाइल", "नई फाइल", "नया फूल"),
    "Bengali": ("কলাম", "প্রথম কলাম", "কালাম"),
    "Tamil": ("படம்", "நல்ல படம்", "புதிய பாடம்"),
    "Telugu": ("కాలం", "మంచి కాలం", "కొత్త కులం"),
    "Sinhala, without its joiner": ("ශ්රී", "ශ්\u200dරී ලංකාව", "ශූර"),
    "Tibetan": ("བོད", "བོད་སྐད", "བུད་མེད"),
    "Thaana": ("ދިވެހި", "ދިވެހި ބަސް", "ދުވަހު"),
    "Arabic, pointed in the text": ("كتاب", "هذا كِتَابٌ جديد", "هذا بَابٌ"),
    "Arabic, pointed in the query": ("كِتَابٌ", "هذا كتاب جديد", "هذا بَابٌ"),
    "Hebrew": ("שלום", "שָׁלוֹם עוֹלָם", "שָׁם"),
    "Latin, decomposed": ("re\u0301sume\u0301", "my résumé", "re sume"),
    "after an emoji": ("warning", "⚠\ufe0fwarning", "⚠\ufe0fother"),
    "Thai": ("ข้าว", "ฉันกินข้าวเช้า", "ฉันอ่านข่าวเช้า"),
    "Thai, one letter": ("ดี", "อาหารดีมาก", "ฉันดูหนัง"),
    "Lao": ("ເຂົ້າ", "ຂ້ອຍກິນເຂົ້າເຊົ້າ", "ຂ້ອຍອ່ານຂ່າວ"),
    "Khmer": ("សាលា", "ខ្ញុំទៅសាលារៀន", "សីលធម៌"),
    "Myanmar": ("စာအုပ်", "ဒီစာအုပ်ကောင်းတယ်", "စုအပ်"),
    "Japanese": ("人々", "多くの人々が来た", "その人は時々来る"),
}


@pytest.mark.parametrize(("query", "wanted", "other"), CASES.values(), ids=CASES)
def test_a_word_finds_itself_and_not_its_letters(memory, load, query, wanted, other):
    load(wanted, other)
    assert [hit.text for hit in memory.search(query)] == [wanted]


def test_a_hindi_task_recalls_only_what_bears_on_it(memory, repo):
    memory.add("भुगतान की राशि को हमेशा दशमलव में रखें")
    memory.add("कल की बैठक में नई तारीख को तय किया है")

    def recalled(prompt):
        return [item.title for item in longrein.run(prompt, project=repo, agent=FakeAgent()).recalled]

    assert recalled("भुगतान की राशि में गलती है") == ["भुगतान की राशि को हमेशा दशमलव में रखें"]
    assert recalled("किताब की सूची में रंग को बदलना है") == []


def test_a_headings_anchor_keeps_its_marks_and_its_id_stays(memory, repo):
    repos.commit(repo, {"README.md": "# नई किताब\n\nzebra\n"})
    memory.sync()
    (hit,) = memory.search("zebra")
    assert (hit.id, hit.evidence[0].reference) == ("docs:README.md#नई-कतब", "README.md#नई-किताब")


def test_an_index_of_the_first_release_is_rebuilt(repo):
    with Memory.open(repo) as memory:
        file = memory.file
    file.unlink()
    texts = ["यह किताब नई है", "कातिब ने कुतुब देखा", "ខ្ញុំទៅសាលារៀន", "plain words"]
    with contextlib.closing(database.connect(file, _MIGRATIONS[:1])) as old:
        details = json.dumps([[["file", "notes.md"]], {}])
        for key, text in enumerate(texts, 1):
            row = (key, key, "2026-03-01T00:00:00Z", text, f"\nsrc/{'abcd'[key - 1] * 3}.py/", details)
            old.execute("INSERT INTO items VALUES (?, 'notes', ?, x'00', 'note', ?, '', ?, '', ?, ?)", row)
        old.execute("INSERT INTO sources VALUES ('notes', 4, NULL)")
        old.execute("INSERT INTO words (words) VALUES ('rebuild')")

    def found(query):
        with Memory.open(repo) as opened:
            return [hit.text for hit in opened.search(query)]

    with ThreadPoolExecutor() as at_once:
        assert list(at_once.map(found, ["किताब", "कुतुब", "សាលា", "ddd"])) == [[text] for text in texts]
    with Memory.open(repo) as memory:
        memory.forget("notes:1")
    assert (found("किताब"), len(found("March 2026"))) == ([], 3)
