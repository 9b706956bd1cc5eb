# Two Slurm clusters with one slurmdbd, which --clusters needs. Commands go to "near" unless they name "far".
# Each has one node of 8 CPUs. The partition of "far" allows 10 minutes, and that of "near" has no limit.
# Debian: slurm-wlm slurmdbd munge mariadb-server-core mariadb-client-core. SLURM_ROOT works as in slurm.sh.
slurmd=(slurmd -D)
plugins=
if [[ -n ${SLURM_ROOT:-} ]]; then
  export PATH=$SLURM_ROOT/usr/bin:$SLURM_ROOT/usr/sbin:$PATH
  plugins=PluginDir=$SLURM_ROOT/usr/lib/x86_64-linux-gnu/slurm-wlm
  slurmd+=(-d "$SLURM_ROOT/usr/sbin/slurmstepd")
fi

# configure_cluster NAME PORT TIME_LIMIT
configure_cluster() {
  mkdir -p "$1"/{state,spool}
  echo "127.0.0.1 $1-1" >>hosts
  [[ -z ${SLURM_ROOT:-} ]] || echo CgroupPlugin=disabled >"$1/cgroup.conf"
  cat >"$1/slurm.conf" <<END
ClusterName=$1
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$2
SlurmUser=root
AuthInfo=socket=$PWD/munge.sock,cred_expire=5
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$PWD/munge.sock
KillWait=5
MessageTimeout=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$PWD/$1/state
SlurmdSpoolDir=$PWD/$1/spool
SlurmctldPidFile=$PWD/$1/slurmctld.pid
SlurmdPidFile=$PWD/$1/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,bf_interval=1
$plugins
NodeName=$1-1 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=$(($2 + 1)) CPUs=8 RealMemory=16000
PartitionName=debug Nodes=ALL Default=YES MaxTime=$3 State=UP
END
}
configure_cluster near 16817 INFINITE
configure_cluster far 16827 10
export SLURM_CONF=$PWD/near/slurm.conf

cat >near/slurmdbd.conf <<END
AuthInfo=socket=$PWD/munge.sock
DbdHost=localhost
SlurmUser=root
PidFile=$PWD/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
$plugins
END
chmod 600 near/slurmdbd.conf

start_munge
mkdir database
mariadbd --no-defaults --user=root --datadir="$PWD/database" --socket="$PWD/mariadb.sock" --bind-address=127.0.0.1 \
  --skip-grant-tables --innodb-flush-method=nosync --innodb-log-file-size=8M >mariadb.log 2>&1 &
wait_for MariaDB mariadb --no-defaults --socket="$PWD/mariadb.sock" --execute='select 1'
slurmdbd -D >slurmdbd.log 2>&1 &
wait_for slurmdbd sacctmgr show clusters
for cluster in near far; do
  SLURM_CONF=$PWD/$cluster/slurm.conf slurmctld -D >"$cluster-slurmctld.log" 2>&1 &
  SLURM_CONF=$PWD/$cluster/slurm.conf "${slurmd[@]}" -N "$cluster-1" >"$cluster-1.log" 2>&1 &
done
is_idle() { sinfo --clusters="$1" --noheader --format=%t | grep -x idle; }
for cluster in near far; do wait_for "the cluster $cluster" is_idle "$cluster"; done
