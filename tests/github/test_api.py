"""Two habits of GitHub's that its descriptions leave out, and so the stand-in lacks."""

import contextlib

import httpx
import pytest

from longrein._github.api import GitHubApi
from longrein._github.errors import TryAgainError

pytestmark = pytest.mark.quick


def answering(answer):
    api = GitHubApi("http://127.0.0.1", None)
    api._client = httpx.AsyncClient(transport=httpx.MockTransport(answer))
    return contextlib.aclosing(api)


async def test_a_list_grows_past_a_full_page_whose_etag_stays():
    items = [{"id": number} for number in range(100)]

    def answer(request):
        page = items[(int(request.url.params.get("page", 1)) - 1) * 100 :][:100]
        is_known = request.headers.get("if-none-match") == str(len(page))
        return (
            httpx.Response(304)
            if is_known
            else httpx.Response(200, json=page, headers={"etag": str(len(page))})
        )

    async with answering(answer) as api:
        assert len(await api.every("/reviews")) == 100
        items.append({"id": 100})
        assert await api.every("/reviews") == items


async def test_a_query_that_broke_is_tried_again_though_its_status_is_200():
    errors = [{"message": "Something went wrong while executing your query."}]
    async with answering(lambda request: httpx.Response(200, json={"errors": errors})) as api:
        with pytest.raises(TryAgainError):
            await api.graphql("{ viewer { login } }")
