#pragma once

#include <string_view>

#include <trainspec/format/overlay.hpp>
#include <trainspec/platform/placeholder_rules.hpp>
#include <trainspec/providers/google/rules.hpp>
#include <trainspec/workspace/image/rules.hpp>

namespace trainspec::detail::ai_platform {

/// The request has no field for these, and dropping one in silence would change the job.
inline void options_have_a_field(const Settings& settings, Problems& found) {
    const auto refuse_if = [&](bool given, std::string_view option) {
        if (given) {
            found.error("ai-platform-option", "AI Platform has no {}; drop that option, or render for Vertex AI",
                        option);
        }
    };
    refuse_if(!settings.env.empty(), "env");
    refuse_if(!settings.secrets.empty(), "secret");
    refuse_if(!settings.attach.empty(), "attach");
    refuse_if(!settings.datasets.empty(), "dataset");
    refuse_if(settings.nproc != 1, "nproc");
    refuse_if(settings.nproc_per_node.has_value(), "nproc_per_node");
    refuse_if(settings.retries.has_value(), "retries");
    refuse_if(settings[option::max_cost].has_value(), "max_cost");
    refuse_if(!settings[option::nfs].empty(), "nfs");
    refuse_if(!settings[option::tensorboard].empty(), "tensorboard");
    refuse_if(settings.restart != Restart::replica, "restart");
}

inline void tpu_has_a_version(const Job& job, const Settings& settings, Problems& found) {
    // Without an image of its own, the job had a runtime version.
    if (!settings[option::tensorflow].empty() || settings.image == rules::placeholder_image ||
        !place(job.cluster().cluster().machine(Role::worker), sites::ai_platform).tpu) {
        return;
    }
    found.warning("ai-platform-tpu", "a TPU worker needs the image's TensorFlow version; add tensorflow(...)");
}

inline Problems check(const Job& job, const Settings& settings) {
    Problems found = rules::check_for_google(job, settings, sites::ai_platform);
    images::container_can_start(job, settings, "AI Platform", found);
    options_have_a_field(settings, found);
    tpu_has_a_version(job, settings, found);
    rules::placeholders_have_values(settings, "",
                                    "AI Platform mounts no bucket; read its --job-dir, or render for Vertex AI", found);
    rules::overlays_are_objects(settings, on::ai_platform, found);
    return found;
}

}  // namespace trainspec::detail::ai_platform
