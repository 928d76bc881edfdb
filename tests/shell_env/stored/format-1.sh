# remedy shell_env, format 1. Change it with a playbook: other edits are lost.
_remedy_variables() {
  export A='it'"'"'s
}'
  export B='new'
  _remedy_prepend PATH '/a:/b c'
  unset http_proxy
}
_remedy_scripts() {
  _remedy_source 30 '~/set env.sh' --cxx_abi=0
}
[ -z "${_REMEDY_TRIAL-}" ] || compdump() { :; } # an audit's zsh writes no .zcompdump
[ -z "${_REMEDY_OFF-}" ] || return 0
_remedy_prepend() {
  eval "_remedy_rest=\${$1:+\$$1:}"
  _remedy_list=$2
  while [ -n "$_remedy_rest" ]; do
    _remedy_entry=${_remedy_rest%%:*} _remedy_rest=${_remedy_rest#*:}
    case ":$_remedy_list:" in *":$_remedy_entry:"*) ;; *) _remedy_list=$_remedy_list:$_remedy_entry ;; esac
  done
  export "$1=$_remedy_list"
}
case ${BASH_EXECUTION_STRING-${ZSH_EXECUTION_STRING-}} in # sudo drops what scripts export
  *": remedy through sudo;"*) [ "${EUID-0}" = 0 ] || { _remedy_variables; return 0; } ;;
esac
# Only a script's effect on the environment is taken over, so it cannot print, read or exit.
_remedy_source() {
  case $2 in "~/"*) _remedy_limit=$1 _remedy_path=$HOME/${2#??} ;; *) _remedy_limit=$1 _remedy_path=$2 ;; esac
  [ -r "$_remedy_path" ] || return 0
  shift 2
  eval "$(export _REMEDY_OFF=1 BASH_ENV=; exec bash --norc -c '
set +eu +o posix
_r_limit=$1 _r_script=$2 _r_ifs=$IFS _r_end="timeout 0"; shift 2; printf -v _r_q "\47"
_r_skip() {
  case $1 in _ | _REMEDY_* | _remedy_* | _r_* | *[!A-Za-z0-9_]*) ;;
    PWD | OLDPWD | SHLVL | IFS | PS[1-4] | BASH* | SHELLOPTS) ;; *) return 1 ;; esac
}
_r_export() { printf "export %s=$_r_q%s$_r_q\n" "$1" "${2//$_r_q/$_r_q\"$_r_q\"$_r_q}"; }
_r_unrepeat() {
  if [[ $1 == *PATH || $1 == *_DIRS || ($2 && $2 != "$_r_new" && :$_r_new: == *:"$2":*) ]]; then
    local rest=$_r_new: list=:
    while [[ $rest ]]; do [[ $list == *:"${rest%%:*}":* ]] || list+=${rest%%:*}:; rest=${rest#*:}; done
    _r_new=${list:1:${#list}-2}
  elif [[ $2 && " $_r_new " == *" $2 "* && " $2 " == *"${_r_new/"$2"/}"* ]]; then _r_new=$2; fi
}
_r_report() {
  set +eux; trap - EXIT ERR DEBUG; IFS=$_r_ifs; printf "\0#remedy %s\n" "$1"
  for _r_n in $_r_names; do [[ ${!_r_n+set} ]] || printf "unset %s\n" $_r_n; done
  for _r_n in $(compgen -e); do
    _r_skip $_r_n && continue
    _r_watched+="\${$_r_n-}|" _r_new=${!_r_n} _r_old=_r_was_$_r_n _r_told=_REMEDY_SET_$_r_n
    [[ ${!_r_old+set} && ${!_r_old} == "$_r_new" && ! ${!_r_told+set} ]] && continue
    _r_unrepeat $_r_n "${!_r_old}"; _r_export $_r_n "$_r_new"
    [[ ! $_REMEDY_TRIAL ]] || _r_export $_r_told "$_r_new"
  done
  printf "_remedy_names=$_r_q%s$_r_q\n\0" "$_r_watched"
} >&19
for _r_n in $(compgen -e); do _r_skip $_r_n || eval "_r_was_$_r_n=\$$_r_n _r_names+=\" $_r_n\""; done
exec 3< <(
  exec 19>&1 >/dev/null; [[ ! $_REMEDY_TRIAL ]] || exec 2>&19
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
[[ ! $_REMEDY_TRIAL ]] || _r_export _REMEDY_RAN_$((_REMEDY_RUNS + 1)) "$_r_end $SECONDS $_r_script
$_r_said"
[[ ! $_REMEDY_TRIAL ]] || _r_export _REMEDY_RUNS $((_REMEDY_RUNS + 1))
' bash "$_remedy_limit" \
    "$_remedy_path" "$@" </dev/null 2>/dev/null)"
}
_remedy_variables
eval "_remedy_now=\"e5838689 $$ ${_remedy_user_names-}\""
if [ "${_remedy_user-}" != "$_remedy_now" ]; then
  _remedy_names=
  _remedy_scripts
  _remedy_variables
  _remedy_user_names=$_remedy_names
  eval "_remedy_user=\"e5838689 $$ $_remedy_names\""
fi
