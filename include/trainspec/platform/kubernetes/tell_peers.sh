R"sh([ -z "$trainspec_abandoned" ] || exit @abandoned@
trap '' ALRM
if [ -z "$trainspec_stopped" ] && [ $trainspec_status != 0 ]; then
  if [ $trainspec_status = @saved@ ] && @only_interruptions@; then
    case $trainspec_peer_stopped$(trainspec_tell ask) in 1* | interrupted*) trainspec_status=@interrupted@;; esac
  fi
  if trainspec_is_last || { @crash_is_final@ && [ $trainspec_status != @interrupted@ ]; }; then
    # Pods start at different moments, so an early failure is repeated until the relay has it and every pod watches.
    while
      trainspec_reply=$(trainspec_tell failed)
      [ -n "$trainspec_has_sockets" ] && [ -z "$trainspec_stopped" ] && [ $(($(date +%s) - trainspec_started)) -lt 10 ]
    do
      [ -z "$trainspec_reply" ] || { [ -n "$trainspec_hosts_relay" ] && [ "${trainspec_reply#* }" -lt @pods@ ]; } || break
      sleep 1
    done
    exit $trainspec_status
  fi
  [ $trainspec_status != @interrupted@ ] || trainspec_tell interrupted >/dev/null
fi
)sh"
