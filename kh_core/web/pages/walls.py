"""Pages that answer 200 but are not the content: consent walls, captchas, sign-in forms and empty shells."""

import re

SHORT = 700
"""Text this short is a wall if it has one of a wall's phrases. Longer text needs three, as articles quote them."""
LONG = 3000
"""Text this long is content."""
BARE = 200

_PHRASES = {
    "a captcha": (
        r"(verify|verifying|confirm|prove) (that )?you('re| are) (a )?(human|not a (ro)?bot)|are you a (robot|human)"
        r"|i'm not a robot|(complete|solve|enter) the (re|h)?(captcha|security check)|checking your browser"
        r"|checking if the site connection is secure|unusual (traffic|activity) from your|press (&|and) hold to confirm"
        r"|^\W*just a moment\W*$|^\W*attention required\W|^\W*access denied\W*$|cloudflare ray id"
        r"|review the security of your connection|pardon our interruption"
    ),
    "a consent wall": (
        r"(we|this (web)?site|and our partners) uses? cookies|(accept|reject|allow) (all|cookies)\b"
        r"|before you continue to|we (value|care about|respect) your privacy|we and our (\d+ )?partners"
        r"|manage (your )?(cookie|privacy|consent) (settings|preferences|choices)|consent to (the|our) use of cookies"
        r"|wir verwenden cookies|alle akzeptieren|nous utilisons des cookies|tout accepter|utilizamos cookies"
        r"|vi bruker informasjonskapsler|godta alle"
    ),
    "a sign-in form": (
        r"(sign|log) ?in to (continue|read|view|your account)|subscribe to (continue|keep) reading"
        r"|you (must|need to) (be )?(sign|log)(ged|ed)? ?in"
    ),
    "an empty shell that needs JavaScript": (
        r"(please|need to|must) (enable|turn on) (javascript|js\b)|enable javascript (and cookies )?to"
        r"|javascript is (required|disabled|not available)|(app|site|page) requires javascript"
        r"|without javascript enabled|\A\W*loading\W*\Z"
    ),
}
_WALLS = {name: re.compile(phrases, re.IGNORECASE | re.MULTILINE) for name, phrases in _PHRASES.items()}
_FORGOTTEN = re.compile(r"forgot(ten)? (your )?password\?", re.IGNORECASE)  # a help page asks this too
_MARKUP = {
    "a captcha": re.compile(r"g-recaptcha|h-captcha|cf-turnstile|cf[-_]chl|captcha-delivery"),
    "a sign-in form": re.compile(r"""type=["']?password"""),
    "an empty shell that needs JavaScript": re.compile(r"""id=["']?(root|app|__next)["']?>\s*</div>"""),
}


def wall_in(markdown: str, html: str) -> str | None:
    """What the page is instead of content, judged from the text that was extracted and the HTML that it came from."""
    text = markdown.replace("’", "'").strip()
    if len(text) >= LONG:
        return None
    for name, pattern in _WALLS.items():
        phrases = {found[0].lower() for found in pattern.finditer(text)}
        if len(phrases) >= (1 if len(text) < SHORT else 3):
            return name
    if len(text) < SHORT and _FORGOTTEN.search(text) and _MARKUP["a sign-in form"].search(html):
        return "a sign-in form"
    body = re.sub(r"\A# .*", "", text).strip()  # PullMD heads even an empty page with its title
    if len(body) < BARE and (name := next((name for name, sign in _MARKUP.items() if sign.search(html)), "")):
        return name
    return None if re.search(r"\w", body) else "an empty shell with no text"
