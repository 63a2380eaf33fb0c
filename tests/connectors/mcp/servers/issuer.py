"""An OAuth authorization server, as a guard in front of a `Desk`."""

import uuid

import httpx2
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response


class Issuer:
    def __init__(self):
        self.valid, self.issued, self.grants = set(), [], []

    async def __call__(self, scope, receive):
        request = Request(scope, receive)
        origin, query = str(request.base_url).rstrip("/"), request.query_params
        match request.url.path.split("/")[1:3]:
            case ["mcp"] if request.headers.get("authorization", "").removeprefix("Bearer ") in self.valid:
                return None
            case ["mcp"]:
                return Response(status_code=401, headers={"www-authenticate": "Bearer"})
            case [".well-known", "oauth-protected-resource"]:
                return JSONResponse({"resource": f"{origin}/mcp", "authorization_servers": [origin]})
            case [".well-known", "oauth-authorization-server"]:
                paths = {"authorization": "authorize", "token": "token", "registration": "register"}
                endpoints = {f"{name}_endpoint": f"{origin}/{path}" for name, path in paths.items()}
                return JSONResponse({"issuer": origin, "code_challenge_methods_supported": ["S256"], **endpoints})
            case ["register"]:
                return JSONResponse(await request.json() | {"client_id": "registered"}, 201)
            case ["authorize"]:
                return RedirectResponse(f"{query['redirect_uri']}?code=granted&state={query['state']}")
            case ["token"]:
                self.grants.append(httpx2.QueryParams(await request.body())["grant_type"])
                tokens = {"access_token": uuid.uuid4().hex, "refresh_token": uuid.uuid4().hex}
                self.valid = {tokens["access_token"]}
                self.issued += tokens.values()
                return JSONResponse(tokens | {"token_type": "Bearer", "expires_in": 3600})
        return Response(status_code=404)


async def browse(url):
    """A person who agrees to everything."""
    async with httpx2.AsyncClient(follow_redirects=True) as browser:
        await browser.get(url)
