"""An answer that would flood the chat."""

from rig.telegram import buttons


def the_file(telegram):
    (sent,) = (reply["document"] for reply in telegram.replies if "document" in reply)
    return telegram.files[sent["file_id"]].decode()


def test_two_megabytes_are_a_file_and_cancel_answers(bot, telegram, model, repo):
    answer = " ".join(f"{number}{'é' * 10_000}" for number in range(100))
    model.script({"write": f"{repo}/more.py", "text": "MORE = 1\n"}, {"say": answer})

    start = bot.ask("Go", "0ééé")
    bot.ask("/cancel", "Nothing is running")

    end = bot.hear("✅ passed")
    assert the_file(telegram).startswith(f"{answer}\n\n✅ passed")
    assert (start["reply_to_message"]["text"], buttons(end)[0]["text"]) == ("Go", "Diff")
    assert len(bot.texts()) == 6


def test_the_file_keeps_the_addresses_of_links_and_has_no_token(bot, telegram, model):
    model.script({"say": f"{'a' * 30_000} [the docs](https://example.com/a) {telegram.token} End."})
    bot.ask("Go", "End.")
    assert the_file(telegram) == f"{'a' * 30_000} the docs (https://example.com/a) [secret] End."
