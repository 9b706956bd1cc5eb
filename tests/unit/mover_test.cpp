#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <trainspec/engine/first_of.hpp>
#include <trainspec/run.hpp>

#include "scratch.hpp"
#include "test.hpp"

namespace moving {
namespace {

using namespace std::chrono_literals;
using ts::detail::JobRecords;
using ts::detail::Monitor;
using ts::detail::Record;
using Seconds = std::chrono::seconds;

/// The death of the launcher. Nothing in trainspec catches it, so nothing is cleaned up.
struct Killed {};

constexpr Seconds patience = 20s;
constexpr Seconds never = 1'000'000s;

/// What a place does with the next job that it is sent.
struct Conduct {
    bool is_full = false;
    Seconds queues = 0s;
    Seconds runs = 30s;
    ts::Status outcome{ts::State::succeeded};
};

struct RemoteJob {
    std::string place;
    std::string folder;  ///< Of the record that it was sent from.
    Conduct conduct;
    Seconds arrives;
    Seconds stops = never;  ///< When a cancel takes effect.
    long long retries = 0;
    std::optional<double> cap;

    [[nodiscard]] Seconds ends() const { return std::min(stops, arrives + conduct.queues + conduct.runs); }
};

/// Three places and a clock. `fault(step)` may throw before a step or after it.
struct World {
    test::Scratch scratch;
    JobRecords records{scratch.folder()};
    Seconds now = 1'700'000'000s;
    std::vector<RemoteJob> jobs;
    std::function<Conduct(const std::string& place)> conduct;
    std::function<void(const std::string& step)> fault = [](const std::string& /*step*/) {};
    std::function<Seconds()> delay = [] { return 0s; };
    ts::detail::Clock::Duration slept{};

    [[nodiscard]] Monitor monitor() {
        const auto sleep = [this](ts::detail::Clock::Duration pause) {
            slept += pause;
            now += std::chrono::floor<Seconds>(slept);
            slept %= 1s;
        };
        return {nullptr,
                {},
                {[this] { return ts::detail::Clock::Instant{now + slept}; }, sleep,
                 [this] { return ts::detail::Time{now}; }}};
    }
};

class FakePlace final : public ts::detail::Client {
public:
    FakePlace(World& world, std::string name, const JobRecords& records)
        : world_{world}, name_{std::move(name)}, folder_{records.root()} {}

    Send stage(ts::detail::PendingJob& pending) override {
        world_.fault("stage");
        return [this, &settings = pending.settings](Record& record) {
            world_.fault("before send");
            const Conduct conduct = world_.conduct(name_);
            if (conduct.is_full) throw ts::PlatformError{"it is full", false, ts::SubmitFailure::no_capacity};
            world_.jobs.push_back({name_, folder_, conduct, world_.now, world_.now + never,
                                   settings.retries.value_or(0), settings[ts::detail::option::max_cost]});
            try {
                world_.fault("after send");
            } catch (...) {
                world_.jobs.back().arrives += 10 * world_.delay();
                throw;
            }
            record.details["sent"] = true;
        };
    }

    void poll(std::span<Record> records, const Monitor& /*monitor*/) override {
        world_.fault("look");
        const RemoteJob* const job = find();
        Record& record = records[0];
        if (job == nullptr) {
            record.poll_result = ts::detail::PollResult::unsent;
        } else if (world_.now >= job->ends()) {
            record.status = job->ends() == job->stops ? ts::Status{ts::State::cancelled} : job->conduct.outcome;
            record.ended = ts::detail::timestamp(ts::detail::Time{job->ends()});
        } else {
            record.status = {world_.now < job->arrives + job->conduct.queues ? ts::State::queued : ts::State::running};
        }
        world_.fault("after look");
    }

    bool stop(const Record& /*record*/, bool /*at_once*/, const Monitor& /*monitor*/) override {
        world_.fault("before stop");
        find()->stops = std::min(find()->stops, world_.now + world_.delay());
        world_.fault("after stop");
        return true;
    }

    LogReader log_reader(const ts::detail::LogSink& /*sink*/, bool /*follows*/, const Monitor& /*monitor*/) override {
        return nullptr;
    }

private:
    RemoteJob* find() {
        const auto found = std::find_if(world_.jobs.begin(), world_.jobs.end(), [this](const RemoteJob& job) {
            return job.folder == folder_ && job.arrives <= world_.now;
        });
        return found == world_.jobs.end() ? nullptr : &*found;
    }

    World& world_;
    std::string name_;
    std::string folder_;
};

constexpr ts::Price round_price[] = {{"n1-standard-4", 3600}};
constexpr auto shape =
    ts::checked<ts::Cluster{}.chief(ts::machine("n1-standard-4")), ts::sites::vertex.add_prices(round_price)>;

ts::Job plain_job() { return ts::job(shape, ts::image("trainer"), ts::patience(patience)); }

/// Stores a job for the places a, b and c, as a submit does before its first attempt.
void store_job(World& world, const std::vector<ts::Job>& jobs) {
    Record record{world.records.claim_id("job"), "job", "first_of", ts::detail::timestamp(), "", {}};
    std::vector<ts::detail::Place> places;
    ts::detail::Route route;
    for (const ts::Job& job : jobs) {
        const std::string name(1, static_cast<char>('a' + places.size()));
        route.untried.push_back(places.size());
        places.push_back({name, name, job});
    }
    record.job["places"] = ts::detail::write_places(places);
    route.store_in(record.details);
    world.records.save(record);
}

/// Does what `wait` does, in a new process after each kill.
Record wait_for_the_end(World& world) {
    const auto open = [&world](const std::string& place, const JobRecords& records) {
        return ts::detail::Driver{
            {.platform = {"fake"},
             .site = ts::sites::vertex,
             .check = [](const ts::Job& /*job*/,
                         const ts::detail::Settings& /*settings*/) { return ts::detail::Problems{}; }},
            records,
            std::make_shared<FakePlace>(world, place, records)};
    };
    for (int turn = 0; turn != 1000; ++turn, world.now += 7s) {
        try {
            ts::detail::Mover mover{world.records, "job", {.monitor = world.monitor()}, open};
            mover.observe();
            mover.run();
            if (mover.record().status.finished()) break;
        } catch (const Killed&) {
            world.now += 20 * world.delay();
        } catch (const ts::PlatformError& error) {
            REQUIRE(error.passing());
        }
    }
    return world.records.load("job");
}

std::string places_sent_to(const World& world) {
    std::string names;
    for (const RemoteJob& job : world.jobs) names += job.place;
    return names;
}

Conduct random_conduct(std::mt19937& dice) {
    const Seconds queues[] = {0s, 5s, patience - 1s, patience, patience + 1s, patience + 2s, patience + 3s, 200s};
    const ts::Cause causes[] = {ts::Cause::user_code, ts::Cause::preempted, ts::Cause::preempted,
                                ts::Cause::no_capacity};
    const ts::Status outcome =
        dice() % 2 == 0 ? ts::Status{ts::State::succeeded} : ts::detail::failed_by(causes[dice() % 4], "");
    return {dice() % 5 == 0, queues[dice() % 8], dice() % 2 == 0 ? 1s : 30s, outcome};
}

void random_fault(std::mt19937& dice, World& world, const std::string& step) {
    const auto roll = dice() % (step.ends_with("look") ? 60 : 8);
    if (roll == 0) throw Killed{};
    if (roll == 1)
        throw ts::PlatformError{"no answer", true,
                                step.ends_with("send") ? ts::SubmitFailure::unknown : ts::SubmitFailure::refused};
    if (roll == 2) world.now += 2s;
}

TEST_CASE("through faults and kills, two attempts never exist at once and none is left unrecorded") {
    int moved = 0;
    int started_as_cancelled = 0;
    int kills = 0;
    for (unsigned seed = 0; seed != 500; ++seed) {
        INFO("seed " << seed);
        std::mt19937 dice{seed};
        World world;
        world.conduct = [&dice](const std::string& /*place*/) { return random_conduct(dice); };
        world.delay = [&dice] { return Seconds{dice() % 6}; };
        world.fault = [&](const std::string& step) {
            try {
                random_fault(dice, world, step);
            } catch (const Killed&) {
                ++kills;
                throw;
            }
        };
        const ts::Job job =
            seed % 2 == 0 ? plain_job() : plain_job().with(ts::retries(2), ts::output_dir("gs://bucket/run"));
        store_job(world, {job, job, job});
        const Record record = wait_for_the_end(world);
        REQUIRE(record.status.finished());

        const std::vector<ts::detail::Attempt> attempts = ts::detail::Route::stored_in(record).attempts;
        for (std::size_t i = 0; i != world.jobs.size(); ++i) {
            const RemoteJob& remote = world.jobs[i];
            const bool is_last = i + 1 == world.jobs.size();
            const bool was_cancelled = remote.ends() == remote.stops;
            CHECK(remote.ends() <= (is_last ? world.now : world.jobs[i + 1].arrives));
            const ts::detail::Attempt& noted =
                attempts.at(std::stoul(remote.folder.substr(remote.folder.rfind('/') + 1)) - 1);
            CHECK((noted.name == remote.place &&
                   noted.status.state == (was_cancelled ? ts::State::cancelled : remote.conduct.outcome.state)));
            const bool is_final = !was_cancelled && (remote.conduct.outcome.state == ts::State::succeeded ||
                                                     remote.conduct.outcome.cause == ts::Cause::user_code);
            if (is_final) CHECK((is_last && record.status.state == remote.conduct.outcome.state));
            started_as_cancelled += was_cancelled && remote.stops > remote.arrives + remote.conduct.queues ? 1 : 0;
        }
        CHECK(record.status.attempt <= (seed % 2 == 0 ? 1 : 3));
        moved += world.jobs.size() > 1 ? 1 : 0;
    }
    // These only show that the seeds reach the hard cases.
    CHECK(moved > 100);
    CHECK(started_as_cancelled > 20);
    CHECK(kills > 300);
}

TEST_CASE("a queue that was left for places that all refuse is joined again, for good") {
    World world;
    world.conduct = [](const std::string& place) { return Conduct{place != "a", 100s}; };
    store_job(world, {plain_job(), plain_job(), plain_job()});
    CHECK(wait_for_the_end(world).status.state == ts::State::succeeded);
    CHECK(places_sent_to(world) == "aa");
}

TEST_CASE("a preempted job resumes only with retries, and only where its checkpoints are") {
    const auto route_of = [](const std::vector<ts::Job>& jobs) {
        World world;
        world.conduct = [](const std::string& place) {
            return place == "a" ? Conduct{.outcome = ts::detail::failed_by(ts::Cause::preempted, "")} : Conduct{};
        };
        store_job(world, jobs);
        const ts::Status outcome = wait_for_the_end(world).status;
        return places_sent_to(world) + ' ' + std::string{to_string(outcome.state)} + ' ' +
               std::to_string(world.jobs.back().retries);
    };
    const ts::Job saving = plain_job().with(ts::output_dir("gs://bucket/run"));
    const ts::Job retrying = saving.with(ts::retries(3));
    CHECK(route_of({retrying, retrying.with(ts::output_dir("gs://other/run")), retrying}) == "ac succeeded 2");
    CHECK(route_of({retrying, retrying.with(ts::output_dir("gs://other/run"))}) == "a failed 3");
    CHECK(route_of({saving, saving}) == "a failed 0");
    CHECK(route_of({plain_job().with(ts::retries(3)), plain_job().with(ts::retries(3))}) == "a failed 3");
}

TEST_CASE("a cost cap covers the sum of the attempts") {
    const auto second_cap = [](double cap) {
        World world;
        world.conduct = [](const std::string& place) {
            return place == "a" ? Conduct{.runs = 100s, .outcome = ts::detail::failed_by(ts::Cause::preempted, "")}
                                : Conduct{};
        };
        const ts::Job job = plain_job().with(ts::output_dir("gs://bucket/run"), ts::retries(1));
        store_job(world, {job.with(ts::max_cost(cap)), job});
        static_cast<void>(wait_for_the_end(world));
        return world.jobs.size() == 2 ? world.jobs[1].cap.value() : 0;
    };
    // The first attempt has run for 100 seconds at a dollar a second.
    CHECK((second_cap(500) > 395 && second_cap(500) <= 400));
    CHECK(second_cap(110) == 0);
}

TEST_CASE("a record that names a place which its job lacks is refused") {
    World world;
    store_job(world, {plain_job(), plain_job()});
    const Record whole = wait_for_the_end(world);
    for (const char* place : {"/route/untried/0", "/route/comeback", "/attempts/0/index"}) {
        Record record = whole;
        record.details[nlohmann::json::json_pointer{place}] = 1;
        CHECK_NOTHROW(ts::detail::Route::stored_in(record));
        record.details[nlohmann::json::json_pointer{place}] = 2;
        CHECK(test::thrown_by<ts::FormatError>([&record] { return ts::detail::Route::stored_in(record); }) ==
              "the record of " + record.id + " is damaged: it names a place that the job lacks");
    }
}

TEST_CASE("first_of is a profile with its first place's job, and nests") {
    const ts::Profile near =
        ts::first_of("near", ts::profile("a", ts::on::slurm, plain_job()), ts::profile("b", ts::on::ssh, plain_job()));
    const ts::Profile all = ts::first_of("all", near, ts::profile("c", ts::on::vertex, plain_job()));
    std::string names;
    for (const ts::detail::Place& place : ts::detail::places_of(all)) names += place.name + ':' + place.platform + ' ';
    CHECK((all.name == "all" && all.platform == ts::on::slurm && names == "a:slurm b:ssh c:vertex "));
}

}  // namespace
}  // namespace moving
