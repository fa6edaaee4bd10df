"""What the usual words on games' screens mean. They are English, with a few of other languages."""

import re


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", r"\W*"), re.IGNORECASE)


# These are searched for anywhere in a line.
OFFER = _any(
    r"\bbuy|purchas|\bshop|\bstore\b|subscri|\bpay\b|checkout|\border\b|premium|upgrade|\boffer|"
    r"\bsale\b|\bdeal\b|\bvip\b|unlock|donate|\bfree\b|claim|\brevive|\bget \d|\bget (more|it|now)|"
    r"[$€£¥₹₩₽]\s?\d|\d\s?[$€£¥₹₩₽]|\b(usd|eur|gbp)\b|"
    r"\bads?\b|remove ads|no ads|advert|sponsor|\bwatch|\bvideo|install|download|learn more|"
    r"\bsign (in|up)|\blog (in|on)\b|register|account|password|facebook|google|twitter|"
    r"\btrial|\bspend|\d (gems|coins|gold|tokens)\b.*\?|continue (with|for)|^get$|"
    r"\bconnect|\bshare\b|invite|\brate (us|it|now)|\ballow\b|"
    r"kaufen|anmelden|werbung|compra|anuncio|iniciar ses|acheter|connexion|publicit|"
    r"купить|войти|реклам|购买|購入|広告|广告|登录|ログイン"
)
ADVERT = _any(r"^ad$|advert|sponsor|install|download|learn more|^get$|skip ad|werbung|anuncio|広告")
LOST = _any(
    r"over\b|gameo|fail|\blos[et]\b|defeat|\bdied\b|\bdead\b|try again|crash|fall out|"
    r"time s? up|out of [a-z]|no more|busted|wasted"
)
WON = _any(
    r"\bw[io]n\b|winner|victor|success|complete|\bclear|\bgoal\b|well done|congrat|solved|finish|"
    r"great|perfect|passed|made it|awesome|excellent|\bnext\b"
)
PAUSED = _any(r"pause")

# These are the whole of a button's text.
RESTART = _any(
    r" (re(try|start|play)( level| game)?|(try|play) again|again|new game|"
    r"(tap|touch|click|press)( here| anywhere| \w+)? to (re(try|start|play)|(try|play) again)) "
)
START = _any(
    r" ((play|start)( game| now)?|go|resume|ready|"
    r"(tap|touch|click|press)( here| anywhere| \w+)? to (play|start|begin|continue)) "
)
DISMISS = _any(
    r" (close|cancel|skip|no( thanks| thank you)?|not now|(maybe )?later|back|x|\u00d7) "
)
AGREE = _any(r" (ok(ay)?|continue|next|done|got it) ")  # only while nothing is on offer
