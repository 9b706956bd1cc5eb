R"sh(trainspec_running= trainspec_rank=0 trainspec_stopped=
trainspec_send() { for trainspec_to in $trainspec_running; do kill -"$1" "${trainspec_to#*:}" 2>/dev/null; done; }
trap 'trainspec_stopped=1; trainspec_send TERM' TERM INT HUP QUIT
trap 'trainspec_send USR1' USR1; trap 'trainspec_send USR2' USR2; trap : CHLD
while [ $trainspec_rank -lt @count@ ]; do
@take_gpu@  (@exports@; exec "$@") &
  trainspec_running="$trainspec_running $trainspec_rank:$!" trainspec_rank=$((trainspec_rank + 1))
done
[ -z "$trainspec_stopped" ] || trainspec_send TERM
)sh"
