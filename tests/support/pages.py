"""Uses a real server's pages with cookies and no browser."""

import httpx
from websockets.sync.client import connect

from tests.support.server import DIRECTLY

PASSWORD = "warp and weft"


class Visitor(httpx.Client):
    def __init__(self, url, **options):
        super().__init__(base_url=url, **DIRECTLY | options)

    def submit(self, route, **fields):
        if "csrftoken" not in self.cookies:
            self.get("/sign-in")
        headers = {
            "X-CSRFToken": self.cookies["csrftoken"],
            "Origin": str(self.base_url).rstrip("/"),
        }
        return self.post(route, data=fields, headers=headers)

    def accept(self, invitation):
        self.submit(httpx.URL(invitation).path, new_password1=PASSWORD, new_password2=PASSWORD)
        return self

    def socket(self, route, origin=None, **options):
        address = str(self.base_url).rstrip("/")
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {"Cookie": cookies} | ({} if origin == "" else {"Origin": origin or address})
        return connect(f"ws{address[4:]}{route}", additional_headers=headers, proxy=None, **options)
