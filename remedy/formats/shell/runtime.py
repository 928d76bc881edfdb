"""The shell code in remedy's file, and what it tells a trial shell.

All but `_CHILD` runs in bash, dash, ash and zsh, under `set -eu` too, and prints nothing.
A value is passed about as "+TEXT", and as "" where the variable is unset.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from msgspec import Struct

OFF = "_REMEDY_OFF"  # 1, or one file's memory: it does nothing. A script that reads .bashrc would loop.
TRIAL = "_REMEDY_TRIAL"  # set: the scripts' runs are reported in the kinds of variable below
_RAN = "_REMEDY_RAN_"
_SET = "_REMEDY_SET_"
_ADDED = "_REMEDY_ADDED_"
PRIVATE = "_REMEDY_"
THROUGH_SUDO = ": remedy through sudo;"  # marks remedy's own login, which need not wait for scripts
_REPORT = re.compile(r"(\w+) (\d{1,3}) (\d{1,9}) ([^\n]+)\n(.*)", re.DOTALL)

_GUARD = "case ${_REMEDY_OFF-} in 1 | @MEMORY@) return 0 ;; esac\n"

# Enough where nothing but the caller can have set a variable before.
_DEFAULTS = r"""_remedy_export() { eval "[ -n \"\${${1%%=*}+set}\" ]" || export "$1"; }
_remedy_unset() { :; }
"""

# What the caller gave is what the shell has when it reads the file. But at a shell's start the system's
# files have run by then, so the kernel is asked what the shell was started with.
# Splitting that into lines takes two processes. So bash first reads it itself, after a ",", with the entries
# run together: that is enough to tell that the caller did not give a variable, which is the usual case.
# Its `read` loses what follows a broken character, so only ASCII is trusted.
# What a login gets from PAM or sshd is no caller's, until remedy has outvoted it once in that session.
_OUTVOTING = r"""_remedy_is_starting() {
  [ -z "${ZSH_VERSION-}" ] || { [ "${ZSH_EVAL_CONTEXT%%:*}" = file ]; return; }
  [ "${@MEMORY@_shell-}" != $$ ] || return 1
  case $-:${SHLVL-}:${SSH_CLIENT+x}${BASH_EXECUTION_STRING+x} in *i* | *:1:xx) return 0 ;; esac
  [ -z "${BASH_VERSION-}" ] || { shopt -q login_shell; return; }
  read -r _remedy_word </proc/$$/cmdline
  case $_remedy_word in -* | *sh-l* | *sh-[a-z-]l*) ;; *) false ;; esac
}
_remedy_split() {
  _remedy_began=$(echo .; command -p tr '\0' '\n' </proc/$$/environ && echo .) || _remedy_began=
}
_remedy_look() { # what whoever started this shell gave $1: the caller's value wins
  case $_remedy_seen in *" $1 "*) eval "_remedy_given=\$_remedy_given_$1"; return ;; esac
  eval "_remedy_given=\${$1++\$$1} _remedy_ours_$1="
  case $_remedy_began${_remedy_given:+$1=} in ,*"$1="* | ,*[![:ascii:]]*) _remedy_split ;; esac
  case $_remedy_began in "" | *"@NEWLINE@$1=${_remedy_given#+}@NEWLINE@"*) ;;
    *"@NEWLINE@$1="*) _remedy_given=$(PATH=/usr/bin:/bin; tr '\0\n' '\n\37' </proc/$$/environ |
      sed -n "s/^$1=/+/p" | tr '\37' '\n') ;;
    *) _remedy_given= ;;
  esac
  case $1$_remedy_given in PATH+/usr/local/bin:* | PATH+/usr/local/sbin:*) _remedy_given= ;; esac
  if [ -n "$_remedy_given" ] && [ "$_remedy_past" != "${HOME-/}" ]; then
    [ -n "$_remedy_pam" ] || _remedy_pam=$(PATH=/usr/bin:/bin; exec 2>/dev/null; setopt nonomatch || :
      sed "s/#.*//; s/[\"']//g; s/[[:space:]]*\(DEFAULT\|OVERRIDE\)=/=/; s/.*/ & /" ~/.pam_environment \
        /etc/environment /etc/default/locale /etc/security/pam_env.conf \
        ~/.ssh/environment /etc/ssh/sshd_config /etc/ssh/sshd_config.d/*.conf || :; echo .)
    _remedy_word=${_remedy_given%%[\"\']*}
    case $_remedy_pam in *[[:space:]]"$1=${_remedy_word#+}"[[:space:]]*)
      _remedy_given=; export @MEMORY@_pam="${HOME-/}" ;;
    esac
  fi
  eval "_remedy_given_$1=\$_remedy_given"; _remedy_seen="$_remedy_seen$1 "
}
_remedy_put() { if [ -n "$2" ]; then export "$1=${2#+}"; else unset "$1"; fi; }
_remedy_hold() { eval "@MEMORY@__$2=\$3"; @MEMORY@_again="$@MEMORY@_again $1 $2 \"\$@MEMORY@__$2\";"; "$@"; }
_remedy_set() { _remedy_look "$1"; _remedy_hold _remedy_put "$1" "${_remedy_given:-+$2}"; }
_remedy_export() { _remedy_set "${1%%=*}" "${1#*=}"; }
_remedy_unset() { _remedy_look "$1"; _remedy_hold _remedy_put "$1" "$_remedy_given"; }
_remedy_seen=' ' _remedy_began= _remedy_pam= _remedy_past=${@MEMORY@_pam-} @MEMORY@_again=
if [ -r /proc/$$/environ ] && _remedy_is_starting; then
  if [ -z "${BASH_VERSION-}" ]; then _remedy_split; else
    _remedy_began=,
    while IFS= read -r _remedy_word || [ -n "$_remedy_word" ]; do _remedy_began=$_remedy_began$_remedy_word
    done </proc/$$/environ
  fi
  case $_remedy_began in *@MEMORY@_pam=*) ;; *) _remedy_past= ;; esac
fi
@MEMORY@_shell=$$
"""
OUTVOTES = "\n_remedy_look() {"  # tells a file that has that code

# The caller's entries come first, then remedy's. In PATH, the caller's end where the system's begin.
_LISTS = r"""_remedy_front() {
  eval "_remedy_rest=\${2:+\$2:}\${$1:+\$$1:}"; _remedy_list=:
  while [ -n "$_remedy_rest" ]; do
    _remedy_word=${_remedy_rest%%:*} _remedy_rest=${_remedy_rest#*:}
    case $_remedy_list in *":$_remedy_word:"*) ;; *) _remedy_list=$_remedy_list$_remedy_word: ;; esac
  done
  _remedy_list=${_remedy_list#:}; [ -z "$_remedy_list" ] || export "$1=${_remedy_list%:}"
}
_remedy_prepend() {
  _remedy_look "$1"; _remedy_list=:${_remedy_given#+}:
  [ "$1" != PATH ] || for _remedy_word in /usr/local/sbin /usr/local/bin /usr/sbin /usr/bin /sbin /bin; do
    _remedy_list=${_remedy_list%%:"$_remedy_word":*}:
  done
  eval "_remedy_ours_$1=\${2:+\$2:}\$_remedy_ours_$1; _remedy_rest=\$_remedy_ours_$1"
  while [ "${_remedy_list%:}" != "$_remedy_list" ]; do _remedy_list=${_remedy_list%:}; done
  _remedy_list=$_remedy_list:$_remedy_rest; _remedy_list=${_remedy_list#:}
  _remedy_hold _remedy_front "$1" "${_remedy_list%:}"
}
"""

# Run as `bash -c CHILD bash TIMEOUT SCRIPT ARGUMENT...`, it prints the script's effect as POSIX commands.
# It stands between single quotes, so it holds none. The script runs in a subshell whose report ends with a
# NUL and not with the pipe: a daemon that the script leaves behind cannot keep a login waiting.
# The DEBUG trap shows what the script assigns, also where the shell has that value already.
_CHILD = r"""
set +eu +o posix
_r_limit=$1 _r_script=$2 _r_ifs=$IFS _r_end="timeout 0" _r_run=$((_REMEDY_RUNS + 1))
shift 2; printf -v _r_q "\47"
_r_skip() {
  case $1 in _ | _REMEDY_* | _remedy_* | _r_* | *[!A-Za-z0-9_]*) ;;
    PWD | OLDPWD | SHLVL | IFS | PS[1-4] | BASH* | SHELLOPTS) ;; *) return 1 ;; esac
}
_r_say() { printf "%s$_r_q%s$_r_q\n" "$1" "${2//$_r_q/$_r_q\"$_r_q\"$_r_q}"; }
_r_tell() { [[ ! $_REMEDY_TRIAL ]] || _r_say "export _REMEDY_$1=" "$2"; }
_r_report() {
  trap - EXIT ERR DEBUG; set +eux; IFS=$_r_ifs; printf "\0#remedy %s\n" "$1"; _r_lists= _r_values=
  for _r_n in $_r_names; do [[ ${!_r_n+set} ]] || echo "_remedy_unset $_r_n"; done
  for _r_n in $(compgen -e); do
    _r_old=_r_was_$_r_n _r_grows="[ |]$_r_n\+?=[^|]*(:\"?[$][{]?$_r_n\b|[$][{]?$_r_n[}]?\"?:[^-=?])"
    _r_skip $_r_n || [[ ${!_r_old+set} && ${!_r_old} == "${!_r_n}" && $_r_ran != *[\ \|]$_r_n=* ]] && continue
    if [[ $_r_n =~ ^(PYTHON|.*LIBRARY_)?PATH$ || $_r_ran =~ $_r_grows || :${!_r_n}: == ?*:"${!_r_old:-|}":* ]]
    then _r_lists+=" $_r_n" _r_entries+=:${!_r_n}; else _r_values+=" $_r_n"; fi
  done
  for _r_n in $_r_values; do
    [[ ${!_r_n} != /?* || $_r_entries != *:"${!_r_n}"/* ]] || _r_say "_remedy_root $_r_n " "${!_r_n}"
  done
  for _r_n in $_r_values; do _r_say "_remedy_take $_r_n " "${!_r_n}"; _r_tell SET_${_r_run}_$_r_n "${!_r_n}"
  done
  for _r_n in $_r_lists; do
    _r_old=_r_was_$_r_n _r_new=:${!_r_n}: _r_front= _r_back=; _r_old=:${!_r_old}:
    if [[ $_r_old != :: && $_r_new == *"$_r_old"* ]]
    then _r_back=${_r_new##*"$_r_old"} _r_new=${_r_new%"$_r_old"*} _r_old=; fi
    IFS=: read -r -d "" -a _r_parts < <(printf %s "$_r_new")
    for _r_e in "${_r_parts[@]}"; do [[ ! $_r_e || $_r_old == *:"$_r_e":* ]] || _r_front+=:$_r_e; done
    _r_say "_remedy_add $_r_n " "${_r_front#:}"; _r_tell ADDED_${_r_run}_$_r_n "${_r_front#:}"
    [[ ! $_r_back ]] ||
      _r_say "[ -n \"\$_remedy_other\" ] || _remedy_front $_r_n \"\${$_r_n:+\$$_r_n:}\"" "${_r_back%:}"
  done
  printf "\0"
} >&19
for _r_n in $(compgen -e); do _r_skip $_r_n || eval "_r_was_$_r_n=\$$_r_n _r_names+=\" $_r_n\""; done
exec 3< <(
  exec 19>&1 >/dev/null; [[ ! $_REMEDY_TRIAL ]] || exec 2>&19
  set -T; trap "[[ \$BASH_COMMAND != *=* ]] || _r_ran+=\"|\$BASH_COMMAND\"; : \"\$_\"" DEBUG
  trap "_r_report \"exit \$?\"" EXIT; . "$_r_script"; _r_report "return $?"
)
while :; do
  IFS= read -r -d "" -t "$_r_limit" -u 3 _r_text; _r_read=$?
  ((_r_read < 128)) || { kill -9 $! $(cat /proc/$!/task/$!/children); break; }
  ((_r_read == 0)) || { _r_end="lost 0"; break; }
  [[ $_r_text == "#remedy "* ]] || { _r_said=$_r_text; continue; }
  printf %s "$_r_text"; _r_end=${_r_text:8:10} _r_end=${_r_end%%[[:cntrl:]]*}; break
done
((${#_r_said} < 500)) || _r_said=${_r_said: -500}
_r_tell RAN_$_r_run "$_r_end $SECONDS $_r_script
$_r_said"; _r_tell RUNS $_r_run
"""

# A root is a variable such as ASCEND_HOME_PATH, under which a script's list entries lie. A caller who gave
# it another value has chosen another installation, and nothing of the script is mixed into that.
# A script's paths are held against later lines. Its other values are defaults, which people tune.
_SCRIPTS = r"""_remedy_root() { _remedy_look "$1"; [ "${_remedy_given:-+$2}" = "+$2" ] || _remedy_other=1; }
_remedy_take() {
  _remedy_look "$1"
  case $_remedy_other$2 in /*) _remedy_set "$@"; return ;; esac
  if [ "${_remedy_given:-+$2}" != "+$2" ]; then _remedy_set "$@"
  elif [ -z "$_remedy_other" ]; then export "$1=$2"; fi
}
_remedy_add() { if [ -n "$_remedy_other" ]; then _remedy_prepend "$1" ""; else _remedy_prepend "$@"; fi; }
_remedy_source() { # only the effect on the environment is taken over: a script cannot print, read or exit
  _remedy_limit=$1 _remedy_path=$2; case $2 in "~/"*) _remedy_path=$HOME/${2#??} ;; esac
  [ -r "$_remedy_path" ] || return 0
  shift 2
  _remedy_effect="_remedy_other=@NEWLINE@$(export _REMEDY_OFF=1 BASH_ENV=
    exec bash --norc -c '@CHILD@' bash \
    "$_remedy_limit" "$_remedy_path" "$@" </dev/null 2>/dev/null)@NEWLINE@" || :
  eval "$_remedy_effect"; @MEMORY@_effects=$@MEMORY@_effects$_remedy_effect
}
_remedy_variables
case ${BASH_EXECUTION_STRING-${ZSH_EXECUTION_STRING-}} in # sudo drops what scripts export
  *"@THROUGH_SUDO@"*) [ "${EUID-0}" = 0 ] || return 0 ;;
esac
if [ "${@MEMORY@_ran-}" = "@VERSION@ $$" ]; then eval "$@MEMORY@_effects"
else @MEMORY@_effects=; _remedy_scripts; fi
@MEMORY@_ran="@VERSION@ $$"
"""


def helper_code(memory: str, *, outvotes: bool, lists: bool = False, scripts: str | None = None) -> str:
    """`memory` starts the names of what a shell remembers. `scripts` tells one set of them from another."""
    code = _GUARD + (_OUTVOTING if outvotes else _DEFAULTS)
    code += (_LISTS if lists or scripts else "") + (_SCRIPTS if scripts else "")
    parts = {"MEMORY": memory, "VERSION": scripts or "", "CHILD": _CHILD, "THROUGH_SUDO": THROUGH_SUDO}
    parts["NEWLINE"] = "\n"
    return re.sub("@([A-Z_]+)@", lambda name: parts[name[1]], code) + "_remedy_variables\n"


class ScriptRun(Struct, frozen=True):
    ending: str  # return, exit, timeout; or lost, where it replaced or killed its shell
    status: int
    seconds: int
    complaint: str  # the last line of its errors
    values: dict[str, str]
    entries: dict[str, list[str]]  # what it puts at the front of lists


def script_runs(variables: Mapping[str, str]) -> dict[str, ScriptRun]:
    """The last run of each script in a trial shell that ended with these variables, in order, by path."""

    def told(prefix: str) -> dict[str, str]:
        return {
            name.removeprefix(prefix): text for name, text in variables.items() if name.startswith(prefix)
        }

    runs: dict[str, ScriptRun] = {}
    number = 1
    while report := _REPORT.fullmatch(variables.get(f"{_RAN}{number}", "")):
        ending, status, seconds, path, said = report.groups()
        entries = {name: text.split(":") for name, text in told(f"{_ADDED}{number}_").items() if text}
        complaint = said.strip().rpartition("\n")[2]
        runs.pop(path, None)
        runs[path] = ScriptRun(
            ending, int(status), int(seconds), complaint, told(f"{_SET}{number}_"), entries
        )
        number += 1
    return runs
