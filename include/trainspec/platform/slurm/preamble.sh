R"sh(
# trainspec run passes the job's folder and a grace in seconds. Without them, the replicas print to Slurm's output file.
folder=${1:-$PWD/trainspec-$SLURM_JOB_ID} grace=${2:-5}
marks=$folder/marks
export TRAINSPEC_FOLDER=$folder TRAINSPEC_START=$PWD TRAINSPEC_LOGS=${1:+$1/logs} CLOUD_ML_JOB_ID=${folder##*/}
copy=
move_files() { [[ -z $copy ]] || bash "$copy" finish; }
finish() {
    trap '' TERM USR1
    move_files || (($1 != 0)) || set -- 1
    echo "$1" >"$marks/exit"; exit "$1"
}
rm -rf "$marks"
# These two counts outlast a requeue.
count() { cat "$folder/$1" 2>/dev/null || echo 0; }
add_to() { local sum=$(($(count "$1") + 1)); echo "$sum" >"$folder/$1"; }
)sh"
