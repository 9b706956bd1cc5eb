#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <gloo/allreduce.h>
#include <gloo/broadcast.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include <trainspec/task.hpp>

namespace fashion {

/// The job's ranks, connected through Gloo.
class Team {
public:
    /// The ranks swap addresses through files under `shared_folder`.
    Team(const trainspec::Task& task, const std::filesystem::path& shared_folder)
        : context_{std::make_shared<gloo::rendezvous::Context>(task.rank(), task.world_size())} {
        if (task.world_size() == 1) return;
        gloo::transport::tcp::attr address;  // Without a host name, Gloo takes this machine's.
        if (task.leader().starts_with("127.")) address.hostname = "127.0.0.1";
        std::shared_ptr<gloo::transport::Device> device = gloo::transport::tcp::CreateDevice(address);

        // A run that was killed while its ranks met leaves its files, so each job meets in a place of its own.
        const char* job = std::getenv("CLOUD_ML_JOB_ID");
        const std::filesystem::path meeting_place =
            shared_folder / ("gloo-" + task.leader() + (job != nullptr ? job : ""));
        std::filesystem::create_directories(meeting_place);
        gloo::rendezvous::FileStore store{meeting_place};
        context_->setTimeout(std::chrono::minutes{2});
        context_->connectFullMesh(store, device);
        if (any(true) && task.is_chief()) std::filesystem::remove_all(meeting_place);
    }

    [[nodiscard]] std::size_t rank() const { return static_cast<std::size_t>(context_->rank); }
    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(context_->size); }

    /// Replaces each value with its sum over all ranks.
    void sum(std::span<float> values) const {
        if (context_->size == 1) return;
        gloo::AllreduceOptions options{context_};
        options.setOutput(values.data(), values.size());
        options.setReduceFunction(
            static_cast<void (*)(void*, const void*, const void*, std::size_t)>(gloo::sum<float>));
        gloo::allreduce(options);
    }

    /// Waits for every rank, and returns true if any passed true.
    [[nodiscard]] bool any(bool flag) const {
        float count = flag ? 1 : 0;
        sum({&count, 1});
        return count != 0;
    }

    /// True, on every rank, if all of them hold exactly the chief's values.
    [[nodiscard]] bool agrees_on(std::span<const float> values) const {
        if (context_->size == 1) return true;
        std::vector<float> of_chief{values.begin(), values.end()};
        gloo::BroadcastOptions options{context_};
        options.setOutput(of_chief.data(), of_chief.size());
        options.setRoot(0);
        gloo::broadcast(options);
        return !any(!std::equal(values.begin(), values.end(), of_chief.begin()));
    }

private:
    std::shared_ptr<gloo::rendezvous::Context> context_;
};

}  // namespace fashion
