"""Which failures earn a new login. A 401 always does; an error under status 200 may be about anything."""

import re

from pagewalk.auth.tokens import LoggedOut
from pagewalk.errors import CallFailed, Misread
from pagewalk.http.retry import Tries
from pagewalk.manifest.model import Manifest

_OF_A_LOGIN = re.compile(r"token|session|expire|authenticat|authori[sz]|credential|(log|sign)(ged|ed)?.?in", re.I)


class Renewal:
    """A doubtful error that outlasts a new login earns no more of them.

    Errors whose words are of a login, other errors and blank pages are judged apart: at most three logins are in vain.
    """

    def __init__(self, manifest: Manifest) -> None:
        doubtful = manifest.auth.doubtful_statuses if manifest.auth else ()
        self._doubtful = {*range(200, 300), *doubtful}.difference(manifest.paging.end_status)
        self._in_vain: set[str] = set()

    def after_failure(self, failure: CallFailed, tries: Tries) -> bool:
        """Whether to log in and make the call again, which `tries` then records."""
        if failure.status in self._doubtful and not (failure.passing or isinstance(failure, Misread)):
            return self.after_error(str(failure), tries)
        tries.renewed = (failure.status == 401 or isinstance(failure, LoggedOut)) and not tries.renewed
        return tries.renewed

    def after_error(self, said: str, tries: Tries) -> bool:
        return self._after("login" if _OF_A_LOGIN.search(said) else "other", tries)

    def after_blank(self, token_is_new: bool, tries: Tries) -> bool:
        """A blank page would end the walk, and is all that some APIs send to an old session."""
        return (tries.renewed or not token_is_new) and self._after("blank", tries)

    def _after(self, kind: str, tries: Tries) -> bool:
        if tries.renewed:
            self._in_vain.add(kind)
        tries.renewed = kind not in self._in_vain
        return tries.renewed
