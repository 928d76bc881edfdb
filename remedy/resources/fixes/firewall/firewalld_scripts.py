"""What runs on a node to change firewalld. The arguments are those of firewall-cmd, the zone first."""

WRITE_LIST = """
set -e
new=${1%/*}/.${1##*/}
cat >"$new" || { rm -f "$new"; exit 1; }
if [ -s "$new" ]; then mv "$new" "$1"; else rm -f "$new" "$1"; fi
"""
# 252 and 36: the daemon, or the bus, is not running.
AT_RUN_TIME = 'firewall-cmd "$@" || case $? in 252 | 36) ;; *) exit 1 ;; esac'

# In firewalld's own Python, which may be version 2. firewall-cmd has the zone checked and saved once for each
# rule, so its library makes one update of them.
_UPDATE = """
import sys
from firewall.client import FirewallClient
(_, name), changes = sys.argv[1].split("=", 1), [word.split("=", 1) for word in sys.argv[2:]]
zone = FirewallClient().config().getZoneByName(name)
settings = zone.getSettings()
named = {rule for _, rule in changes}
kept = [rule for rule in settings.getRichRules() if rule not in named]
settings.setRichRules(kept + [rule for verb, rule in changes if verb.startswith("--add")])
zone.update(settings)
"""
# Writes a zone's file to another, with the elements on standard input added or taken out, and all else as is.
_SPLICE = r"""
import io, os, re, sys
from xml.etree.ElementTree import fromstring
source, target, word = sys.argv[1:4]
def key(text):
    return tuple(sorted((part.tag, tuple(sorted(part.items()))) for part in fromstring(text).iter()))
elements = sys.stdin.read().splitlines()
named, found = set(map(key, elements)), set()
adds = word.startswith("--add")
def kept(match):
    if match.group(1):
        rule = key(match.group(1).encode("ascii", "replace"))
        found.add(rule)
        if rule in named and not adds:
            return ""
    return match.group(0)
text = io.open(source, encoding="latin-1", newline="").read()
comment = r"<!--.*?-->"
text = re.sub(r"(?s)%s|(?:  )?(<rule\b(?:%s|.)*?</rule\s*>)(?:\r?\n)?" % (comment, comment), kept, text)
if adds:
    newline = "\r\n" if "\r\n" in text else "\n"
    new = "".join("  " + each + newline for each in elements if key(each) not in found)
    end = [each for each in re.finditer(r"(?s)%s|(</zone|/>)" % comment, text) if each.group(1)][-1]
    rest = text[end.start():] if end.group(1) == "</zone" else "</zone>" + text[end.end():]
    text = text[:end.start()] + ("" if end.group(1) == "</zone" else ">") + new + rest
with io.open(target + ".new", "w", encoding="latin-1", newline="") as file:
    file.write(text)
os.rename(target + ".new", target)
"""
# The daemon must learn of the change, and then writes the file anew without its comments. So the file's own
# text is put back over that, with the same change. After a crash, the spare copy has that text.
PERMANENTLY = rf"""
python=$(sed -n '1s/^#!//p' "$(command -v firewall-cmd)")
file=/etc/firewalld/zones/${{1#--zone=}}.xml spare=/etc/firewalld/.zone-${{1#--zone=}}.remedy
[ -e "$spare" ] && text=$spare || text=$file
[ ! -e "$text" ] || $python -c '{_SPLICE}' "$text" "$spare" "$2" || exit 1
$python -c '{_UPDATE}' "$@" 2>/dev/null || firewall-cmd --permanent "$@" ||
    case $? in 252 | 36) firewall-offline-cmd "$@" ;; *) false ;; esac ||
    {{ [ "$text" = "$spare" ] || rm -f "$spare"; exit 1; }}
[ ! -e "$spare" ] || {{ cat "$spare" >"$file" && rm "$spare"; }} || exit 1"""
