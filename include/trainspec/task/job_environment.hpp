#pragma once

#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/table.hpp>

namespace trainspec::detail {

/// A platform that tells a job about itself in files, and not in variables.
struct JobFiles {
    /// Adds the variables that those files stand for, unless they are set. Outside such a job it does nothing.
    void (*add_variables)(Environment& environment);
};

extern const Table<const JobFiles*> listed_job_files;  // list.hpp defines it.

inline Environment job_environment(Environment environment = this_environment()) {
    for (const JobFiles* files : listed_job_files) files->add_variables(environment);
    return environment;
}

inline bool is_inside_a_job() {
    const Environment environment = job_environment();
    return lookup(environment, "CLUSTER_SPEC") || lookup(environment, "CLOUD_ML_JOB_ID");
}

}  // namespace trainspec::detail
