#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <trainspec/detail/json.hpp>
#include <trainspec/platform/ai_platform/backend.hpp>
#include <trainspec/platform/kubernetes/backend.hpp>
#include <trainspec/platform/local/backend.hpp>
#include <trainspec/platform/slurm/backend.hpp>
#include <trainspec/platform/vertex/backend.hpp>

namespace trainspec::detail {

/// Every platform. A new one adds its line here.
inline constexpr const Backend* backends[] = {
    &local::backend, &vertex::backend, &slurm::backend, &kubernetes::backend, &ai_platform::backend,
};

inline const Backend& backend_of(std::string_view platform) {
    for (const Backend* backend : backends) {
        if (backend->platform.name == platform) return *backend;
    }
    throw FormatError{"this release of trainspec has no platform " + shown(platform)};
}

/// A job that an earlier process submitted, with its platform's client. Throws `UnknownJob`.
struct StoredJob {
    StoredJob(const std::string& id, Progress progress)
        : record{Store{}.load(id)}, client{backend_of(record.platform).connect(Store{})} {
        client->report_to(std::move(progress));
    }

    Record record;
    std::shared_ptr<Client> client;
};

}  // namespace trainspec::detail
