"""Who pays for an ACP agent's work, and how much."""

import json
import sys
from pathlib import Path

import pytest

import longrein
from longrein.agents import AcpAgent, AgentError, SessionOptions, chat
from rig import repos, wiring
from rig.faces import cli, turn

SCRIPT = str(Path(wiring.__file__).with_name("acp_agent.py"))
TOKEN, BROWSER = {"id": "token", "name": "Token"}, {"id": "browser", "name": "Browser", "type": "agent"}
KEY = {"id": "key", "type": "env_var", "vars": [{"name": "MY_KEY"}, {"name": "MY_URL", "optional": True}]}
TERMINAL = {"id": "setup", "type": "terminal"}


def mine(*logins, auth_method=None, **env):
    env = {"LOGINS": json.dumps(logins), **env}
    chosen = {"auth_method": auth_method} if auth_method else {}
    return AcpAgent(name="mine", command=sys.executable, args=[SCRIPT], env=env, **chosen)


@pytest.mark.parametrize(
    ("logins", "settings", "used"),
    [
        ([TOKEN], {"GUARDED": "session/new"}, "token"),
        ([TOKEN], {"GUARDED": "session/prompt"}, "token"),
        ([TERMINAL, KEY, TOKEN], {"GUARDED": "session/new"}, "token"),
        ([BROWSER, TOKEN, KEY], {"GUARDED": "session/new", "MY_KEY": "dummy"}, "key"),
        ([BROWSER, TOKEN], {"auth_method": "token"}, "token"),
        ([TOKEN], {}, "None"),
    ],
)
async def test_it_is_logged_in_when_it_asks_or_the_user_does(repo, logins, settings, used):
    assert (await chat("login", agent=mine(*logins, **settings), project=repo)).text == used


async def test_a_session_that_needs_a_login_to_resume_is_not_lost(repo):
    agent = mine(TOKEN, GUARDED="session/resume", RESUMES="1")
    first = await chat("Hello", agent=agent, project=repo)
    second = await chat("login", agent=agent, session_id=first.session_id)
    assert (second.text, second.session_id) == ("token", first.session_id)


@pytest.mark.parametrize(
    ("logins", "settings", "says"),
    [
        ([BROWSER, TOKEN], {}, "auth_method to one of: browser, token"),
        ([TOKEN], {"auth_method": "tokne"}, "no way to log in called 'tokne'.*one of: token"),
        ([{"id": "expired"}], {}, "could not log in with 'expired': The token has expired"),
        ([{"id": "useless"}], {}, "not logged in"),
        ([TERMINAL, KEY, {"id": 3}], {}, "not logged in"),
        ([TOKEN], {"GUARDED": "session/prompt", "EAGER": "1"}, "not logged in"),
    ],
)
async def test_a_login_that_cannot_be_had_is_explained(repo, logins, settings, says):
    with pytest.raises(AgentError, match=f"(?s){says}") as caught:
        await chat("Hello", agent=mine(*logins, **{"GUARDED": "session/new", **settings}), project=repo)
    assert caught.value.code == "login"


def test_the_config_names_the_way_to_log_in(repo, home):
    config = f"""\
[agents.mine]
command = {json.dumps([sys.executable, SCRIPT])}
env = {{ LOGINS = '{json.dumps([BROWSER, TOKEN])}' }}
auth_method = "token"
"""
    repos.write(home, {".longrein/config.toml": config})
    assert cli("run", "--agent", "mine", "--json", "login", cwd=repo).json["text"] == "token"


@pytest.mark.parametrize(("prompt", "cost"), [("lavish", 7.5), ("spendthrift", 8), ("hasty", 7.5)])
def test_the_cost_that_it_tells_stops_it_at_the_limit(repo, prompt, cost):
    report = longrein.run(prompt, project=repo, agent=mine(), access="full", max_cost=1, timeout=30)
    assert (report.error.code, report.usage.cost_usd, report.notices) == ("max-cost", cost, ())
    assert report.usage.input_tokens is None


def test_a_turn_that_ends_over_the_limit_says_so(repo):
    report = longrein.run("afterwards", project=repo, agent=mine(), access="full", max_cost=1)
    (notice,) = report.notices
    assert (report.status, notice.code, "$7.50" in notice.message) == ("completed", "over-limit", True)


def test_the_summary_has_a_cost_that_came_without_tokens(repo, home):
    config = f"[agents.mine]\ncommand = {json.dumps([sys.executable, SCRIPT])}"
    repos.write(home, {".longrein/config.toml": config})
    assert "\nUsage     $7.5000\n" in cli("run", "--agent", "mine", "afterwards", cwd=repo).stdout


@pytest.mark.parametrize("prompt", ["7.5 EUR", "nan USD", "inf USD", "-1 USD"])
def test_a_cost_that_is_no_sum_of_dollars_is_admitted_to_be_unknown(repo, prompt):
    report = longrein.run(prompt, project=repo, agent=mine(), access="full", max_cost=1)
    assert (report.usage.cost_usd, [notice.code for notice in report.notices]) == (None, ["limit-unenforced"])


@pytest.mark.parametrize(
    "later",
    [{"SPENT": "3"}, {"SPENT": "0"}, {"SPENT": "9", "TELLS": "1"}],
    ids=["counts on", "counts anew", "was used elsewhere"],
)
async def test_a_turn_is_charged_what_it_adds_to_the_session(repo, later):
    async with mine(RESUMES="1").open(SessionOptions(project=repo)) as session:
        ends = [(await turn(session, prompt))[-1] for prompt in ("2 USD", "1 USD")]
    ends.append(await chat("0.5 USD", agent=mine(RESUMES="1", **later), session_id=session.id))
    assert [end.usage.cost_usd for end in ends] == [2, 1, 0.5]


async def test_a_new_session_with_an_old_id_is_charged_in_full(repo):
    agent = mine(RESUMES="1", SESSION="1")
    ends = [await chat("7.5 USD", agent=agent, project=repo) for _ in range(2)]
    assert [end.usage.cost_usd for end in ends] == [7.5, 7.5]
