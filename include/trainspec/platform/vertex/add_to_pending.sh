R"sh(trainspec_index=0 trainspec_hosts=${CLUSTER_SPEC#*\"cluster\"*\"workerpool@pool@\"*\[}
[ "$trainspec_hosts" = "$CLUSTER_SPEC" ] || for trainspec_host in $(echo "${trainspec_hosts%%]*}" | tr '",' '  '); do
  trainspec_pending="$trainspec_pending @role@-$trainspec_index=${trainspec_host%:*}:@port@"
  trainspec_index=$((trainspec_index + 1))
done
)sh"
