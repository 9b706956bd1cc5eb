R"sh(exec 2>/dev/null
echo "units $(getconf CLK_TCK || echo 100) $(getconf PAGESIZE || echo 4096)"
start=@start@
grep -aoH "${start}[a-z]*-[0-9]*" /proc/[0-9]*/environ | while read -r found; do
    read -r status <"${found%%/environ:*}/stat" && echo "process ${found#*"$start"} ${status%% *} ${status##*) }"
done
nvidia-smi --query-gpu=uuid,utilization.gpu --format=csv,noheader,nounits | sed 's/^/gpu /; s/,//g'
nvidia-smi --query-compute-apps=pid,gpu_uuid,used_memory --format=csv,noheader,nounits | sed 's/^/user /; s/,//g'
true)sh"
