R"sh(trainspec_own=$(trainspec_field current_host) trainspec_leader=$(trainspec_some 1 1) trainspec_tries=0
export TRAINSPEC_NODE_RANK=0
for trainspec_host in $trainspec_hosts; do
  [ "$trainspec_host" != "$trainspec_own" ] || break
  TRAINSPEC_NODE_RANK=$((TRAINSPEC_NODE_RANK + 1))
done
for trainspec_host in $trainspec_hosts; do
  until getent ahosts "$trainspec_host" >/dev/null 2>&1 || [ $? = 127 ] || [ $trainspec_tries = 900 ]; do
    trainspec_tries=$((trainspec_tries + 1)); sleep 1
  done
done
trainspec_device=$(trainspec_field network_interface_name)
)sh"
