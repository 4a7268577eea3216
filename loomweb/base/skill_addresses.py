"""Where a library's skills come from, as people paste it: a folder, a remote or a forge's page."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from loomweb.base.errors import BadInput
from loomweb.base.git_addresses import LONGEST, GitAddress, git_address
from loomweb.base.paths import tidied

LONGEST_REF = 255
# The pages of GitHub, GitLab, Gitea and Bitbucket for a folder, a file, a commit or a release.
FORGE_PAGE = re.compile(
    r"(?P<repository>https?://[^/]+/[^/]+/(?:.+?/(?=-/)|[^/]+/))(?:-/)?"
    r"(?:tree|blob|commits?|releases/tag|src/(?:branch|tag|commit)|src)/(?P<place>.+)"
)


@dataclass(frozen=True)
class Pasted:
    remote: GitAddress
    place: str = ""  # a ref, then a folder. Only the repository can tell where the ref ends


def is_folder(typed: str) -> bool:
    return tidied(typed).startswith(("/", "~"))


def pasted_remote(typed: str) -> Pasted:
    text = tidied(typed)
    if len(text) <= LONGEST and text.isprintable() and text.startswith(("https://", "http://")):
        text = re.split("[?#]", text)[0]
        if page := FORGE_PAGE.fullmatch(text):
            place = re.sub(r"/skill\.md$", "", unquote(page["place"]).strip("/"), flags=re.I)
            if not place.isprintable():
                raise BadInput("the URL's branch or folder has a character that cannot be shown")
            return Pasted(git_address(page["repository"]), place)
    return Pasted(git_address(text))


def checked_ref(typed: str) -> str:
    ref = tidied(typed)
    if len(ref) > LONGEST_REF or not ref.isprintable() or " " in ref:
        raise BadInput(
            f"give a branch, tag or commit of at most {LONGEST_REF} characters, with no space"
        )
    return ref
