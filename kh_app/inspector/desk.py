"""Carries out an action in two steps: it says what will happen, and does that once the curator confirms."""

import asyncio
import re
import secrets
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response

from kh_app.inspector.actions import Action, Done, Form, Proposal
from kh_app.inspector.contents import ACTIONS
from kh_app.inspector.guard import HEADERS, Guard
from kh_app.inspector.rendering import Forbidden, Renderer, TooLarge, opened
from kh_app.server.background import BackgroundSyncs
from kh_core.archive import kept
from kh_core.base.errors import HubError, Outdated, UsageError
from kh_core.catalog.versions import LONGEST_CURATOR, curator
from kh_core.control.startup import prepare_for_writing
from kh_core.db.knowledge import decision_log as log_sql
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import NotFound
from kh_core.search.library import Library

MOST_MEGABYTES = 256
_MOST_FIELD_BYTES = 32 << 20
_MOST_FILES = 200
_MOST_TICKETS = 50
_TICKET_SECONDS = 30 * 60
_NAME_COOKIE = "kh_curator"
_OUTDATED = "What this decision rests on has changed since the page was shown. Look at it again, and then decide."


@dataclass(frozen=True)
class _Ticket:
    """A proposal that waits to be confirmed. Its form stays on this side, so what is done is what was shown."""

    action: Action
    form: Form
    proposal: Proposal


@dataclass
class _Slot:
    ticket: _Ticket | None
    """None once it has been used."""
    back: str
    done: str | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Desk:
    def __init__(self, home: Path, library: Library, guard: Guard, renderer: Renderer, curate: bool) -> None:
        self._home, self._library, self._guard, self._renderer, self._curate = home, library, guard, renderer, curate
        self._actions = {action.__name__: action for action in ACTIONS}
        self._slots: dict[str, _Slot] = {}
        self._syncs = BackgroundSyncs(home)
        # Apart from the pages' threads, since an action may wait for a long publication to end.
        self._pool = ThreadPoolExecutor(2, "kh-curator")

    def done(self, number: str) -> str | None:
        """What to tell the curator who has just confirmed this ticket."""
        return slot.done if (slot := self._slots.get(number)) else None

    async def propose(self, request: Request) -> Response:
        form = None
        try:
            form = await self._form(request)
            if (action := self._actions.get(request.path_params["action"])) is None:
                raise NotFound("There is no such action.")
            proposal = await asyncio.wrap_future(self._pool.submit(self._proposal, action, form))
        except HubError as error:
            if form:
                form.close()
            return self._refusal(request, error, form)
        number = self._keep(_Slot(_Ticket(action, form, proposal), proposal.then or _back(form)))
        name = unquote(request.cookies.get(_NAME_COOKIE, "")) or self._guard.user
        shown = {"proposal": proposal, "ticket": number, "back": _back(form), "name": name, "longest": LONGEST_CURATOR}
        return self._renderer.page("confirm", request, shown | {"dataset": proposal.dataset})

    async def confirm(self, request: Request) -> Response:
        form = None
        try:
            form = await self._form(request)
            number, name = form.text("ticket"), form.text("by").strip() or self._guard.user
            if (slot := self._slots.get(number)) and slot.ticket:
                form = slot.ticket.form  # for a refusal to give back what was typed there
            name = curator(name)
            slot = await self._use(number, name)
        except HubError as error:
            return self._refusal(request, error, form)
        page, _, anchor = slot.back.partition("#")
        address = f"{page}{'&' if '?' in page else '?'}done={number}{anchor and '#'}{anchor}"
        response = RedirectResponse(address, 303, HEADERS)
        response.set_cookie(_NAME_COOKIE, quote(name), max_age=365 * 86400, httponly=True, samesite="strict")
        return response

    async def _form(self, request: Request) -> Form:
        """Reads a request's form, if it may act."""
        if not self._curate:
            raise Forbidden("This inspector is read-only: start it with `kh inspector --curate` to decide here.")
        if not self._guard.is_from_own_page(request.headers):
            raise Forbidden(
                "Only the inspector's own pages may act. Behind a proxy, set `KH_INSPECTOR_URL` to their address."
            )
        if "transfer-encoding" in request.headers:
            raise UsageError("A form must state its length.")
        if int(request.headers.get("content-length", 0)) > MOST_MEGABYTES << 20:
            raise TooLarge(f"That is over {MOST_MEGABYTES} MB: send fewer files at a time.")
        try:
            form = Form(await request.form(max_files=_MOST_FILES, max_part_size=_MOST_FIELD_BYTES))
        except HTTPException as error:
            raise UsageError(f"The form cannot be read. {error.detail}") from None
        except ClientDisconnect:
            raise UsageError("The form did not arrive whole.") from None
        if not self._guard.knows(form.text("token")):
            form.close()
            raise Forbidden("This form is not from the inspector as it now runs: open the page again.")
        return form

    def _proposal(self, action: Action, form: Form) -> Proposal:
        with opened(self._home) as hub:
            proposal = action(hub, self._library, form)
            self._library.check(proposal.dataset)  # a server that is behind the withdrawal log shows nothing
        if form.text("seen") != proposal.state:
            raise Outdated(_OUTDATED)
        return proposal

    def _keep(self, slot: _Slot) -> str:
        number = secrets.token_urlsafe(16)
        self._slots[number] = slot
        asyncio.get_running_loop().call_later(_TICKET_SECONDS, self._drop, number)
        if len(self._slots) > _MOST_TICKETS:
            self._drop(next(iter(self._slots)))
        return number

    def _drop(self, number: str) -> None:
        if (slot := self._slots.pop(number, None)) and slot.ticket:
            slot.ticket.form.close()

    async def _use(self, number: str, name: str) -> _Slot:
        """A ticket is used once. A second click waits for the first, and gets the same answer."""
        if slot := self._slots.get(number):
            async with slot.lock:
                ticket, slot.ticket = slot.ticket, None
                if ticket:
                    slot.done = await asyncio.wrap_future(self._pool.submit(self._carry_out, ticket, name))
        if slot is None or slot.done is None:
            raise Outdated("This confirmation has lapsed. Look at the page again, and then decide.")
        return slot

    def _carry_out(self, ticket: _Ticket, name: str) -> str:
        try:
            if (proposal := self._proposal(ticket.action, ticket.form)) != ticket.proposal:
                raise Outdated(_OUTDATED)
            with opened(self._home, writing=True) as hub:
                prepare_for_writing(hub)
                result, summary = _perform_and_log(hub, proposal, name)
        finally:
            ticket.form.close()
        said = [f"{summary}.", getattr(result, "notice", None)]
        if proposal.sync:
            self._syncs.ask(proposal.sync)
            said.append("Searches follow once the sync that has just started ends.")
        return " ".join(filter(None, said))

    def _refusal(self, request: Request, error: HubError, form: Form | None) -> Response:
        """Shows the form's long texts, which the back button may not bring back."""
        typed = list(filter(None, map(form.text, form.texts("keep")))) if form else []
        return self._renderer.page("problem", request, {"error": error, "back": _back(form), "typed": typed})


def _perform_and_log(hub: Hub, proposal: Proposal, name: str) -> tuple[object, str]:
    """The log's line is written first, so that no kill leaves a decision without one. A refusal takes it back."""
    entry = {"dataset": proposal.dataset, "summary": proposal.summary, "records": list(proposal.records)}
    line = log_sql.begin.one(hub.knowledge, by=name, **entry)
    try:
        result = proposal.perform(hub, name)
    except HubError:
        log_sql.take_back.run(hub.knowledge, id=line)
        raise
    summary = (isinstance(result, Done) and result.summary) or proposal.summary
    log_sql.end.run(hub.knowledge, id=line, summary=summary)
    kept.send(hub)
    return result, summary


def _back(form: Form | None) -> str:
    """The page that a form was on, provided that it is one of ours."""
    back = form.text("back") if form else ""
    return back if re.fullmatch(r"/(?![/\\])[!-~]*", back) else "/"
