R"sh(if [ $TRAINSPEC_NODE_RANK -ge @first@ ]; then
  case $trainspec_name in evaluator-*) trainspec_wait=@wait@;; *) trainspec_wait=@linger@;; esac
  (perl -MIO::Socket::INET -e 'IO::Socket::INET->new(LocalPort => shift, Listen => 1, ReuseAddr => 1)->accept' $((@port@ + TRAINSPEC_NODE_RANK)) &&
    kill -USR1 $$ && sleep $trainspec_wait && kill -USR2 $$ && sleep 30 && kill -KILL $trainspec_child) >/dev/null 2>&1 &
fi
)sh"
