R"sh(# srun starts an MPI's ranks as one world only through the process manager interface that this MPI speaks.
choose_pmi() {
    # Slurm's default barrier waits for no other node in a job of fewer nodes than TreeWidth, which can crash MPI_Init.
    export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}
    [[ -z $SLURM_MPI_TYPE ]] || return 0
    case $("$@") in
        *libpmix*|openmpi*) [[ $(srun --mpi=list 2>&1) == *pmix* ]] && SLURM_MPI_TYPE=pmix || SLURM_MPI_TYPE=pmi2;;
        mpich*) SLURM_MPI_TYPE=pmi2;;
        *) echo 'trainspec: the program links no MPI and there is no mpirun; load one, or set SLURM_MPI_TYPE' >&2; return 127;;
    esac
    export SLURM_MPI_TYPE
}
)sh"
