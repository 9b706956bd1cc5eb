#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/args.hpp>
#include <trainspec/search.hpp>

#include "property.hpp"

namespace typed_arguments_test {

using namespace std::chrono_literals;
using test::Has;

enum class Method : std::int16_t { adam = -1, sgd, lion = 100, far_away = 1000 };
enum Schedule { constant, cosine, one_cycle };

struct Optimizer {
    Method method = Method::adam;
    double rate = 0.1;
    std::chrono::seconds warmup = 30s;

    static constexpr ts::FieldHelp help[] = {{"rate", "The learning rate"}};
    bool operator==(const Optimizer&) const = default;
};

struct Trainer {
    Optimizer optimizer;
    std::optional<Schedule> schedule = cosine;
    std::vector<Method> rivals;
    std::chrono::nanoseconds tick = 1ns;
    std::chrono::duration<double> patience = 1.5s;

    bool operator==(const Trainer&) const = default;
};

}  // namespace typed_arguments_test

BOOST_HANA_ADAPT_STRUCT(typed_arguments_test::Optimizer, method, rate, warmup);
BOOST_HANA_ADAPT_STRUCT(typed_arguments_test::Trainer, optimizer, schedule, rivals, tick, patience);

namespace typed_arguments_test {

std::string complaint(const std::string& word) {
    return test::thrown_by<ts::FormatError>([&] { return ts::from_argv<Trainer>({word}); });
}

TEST_CASE("enums go by name, nested fields by a dotted name, and durations with their unit") {
    CHECK(ts::to_argv(Trainer{}) == std::vector<std::string>{"--optimizer.method=adam", "--optimizer.rate=0.1",
                                                             "--optimizer.warmup=30s", "--schedule=cosine",
                                                             "--rivals=[]", "--tick=1ns", "--patience=1.5s"});
    const auto read = ts::from_argv<Trainer>({"--optimizer.method", "lion", "--optimizer.warmup=1h30m",
                                              "--rivals=sgd,adam", "--tick=2us", "--patience=250ms"});
    CHECK(read == Trainer{{Method::lion, 0.1, 90min}, cosine, {Method::sgd, Method::adam}, 2us, 0.25s});
    CHECK(ts::from_argv<Trainer>({"--optimizer.warmup=45.0"}).optimizer.warmup == 45s);
    CHECK(ts::args_help<Trainer>("train") == Has{"--optimizer.method adam|sgd|lion"});
    CHECK(ts::args_help<Trainer>("train") == Has{"The learning rate (default: 0.1)"});
}

TEST_CASE("a value that the field cannot hold is refused with what it takes") {
    CHECK(complaint("--optimizer.method=adamw") == "--optimizer.method takes adam|sgd|lion, not 'adamw'");
    CHECK(complaint("--schedule=1") == Has{"constant|cosine|one_cycle"});
    CHECK(complaint("--schedule=1000") == Has{"constant|cosine|one_cycle"});
    CHECK(complaint("--optimizer.warmup=1500ms") == Has{"takes DURATION"});
    CHECK(complaint("--optimizer.warmup=1.5") == Has{"takes DURATION"});
    CHECK(complaint("--tick=999999d") == Has{"takes DURATION"});
    CHECK(complaint("--optimizer.rat=1") == Has{"optimizer.rate"});
}

TEST_CASE("a nested struct is a nested object, and may also be read from dotted keys") {
    CHECK(ts::args_to_json(Trainer{}).at("optimizer") ==
          nlohmann::json{{"method", "adam"}, {"rate", 0.1}, {"warmup", "30s"}});
    CHECK(ts::args_from_json<Trainer>({{"optimizer.warmup", 5}}).optimizer == Optimizer{Method::adam, 0.1, 5s});
    CHECK(test::thrown_by([] { return ts::args_from_json<Trainer>({{"optimizer", {{"rat", 1}}}}); }) == Has{"rate"});
}

TEST_CASE("any such struct comes back from its flags and from its JSON") {
    test::for_all([](std::int32_t seconds, std::int64_t ticks, double patience) {
        const Method method = *rc::gen::element(Method::adam, Method::sgd, Method::lion, Method::far_away);
        const Trainer sent{{method, 0.5, std::chrono::seconds{seconds}},
                           std::nullopt,
                           {method},
                           std::chrono::nanoseconds{ticks},
                           std::chrono::duration<double>{patience}};
        RC_ASSERT(ts::from_argv<Trainer>(ts::to_argv(sent)) == sent);
        RC_ASSERT(ts::args_from_json<Trainer>(ts::args_to_json(sent)) == sent);
    });
}

/// What a trainer reads from the last value of each searched field.
Trainer last_trial(const ts::Search<Trainer>& search) {
    std::vector<std::string> words;
    for (const auto& parameter : ts::detail::tune::study_of(ts::detail::tune::SearchAccess::space(search)).parameters) {
        words.push_back("--" + parameter.name + '=' + parameter.values.back().word);
    }
    return ts::from_argv<Trainer>(words);
}

TEST_CASE("a search reaches enums, nested fields and durations") {
    constexpr auto search = ts::Search<Trainer>{}
                                .categorical("optimizer.method", {Method::sgd, Method::lion})
                                .real("optimizer.rate", 0.01, 0.5)
                                .duration("optimizer.warmup", 10s, 5min)
                                .categorical("schedule")
                                .durations("patience", {100ms, 2min});
    CHECK(last_trial(search) == Trainer{{Method::lion, 0.5, 300s}, one_cycle, {}, 1ns, 120s});
    const ts::Search<Trainer> none;
    CHECK(last_trial(none.categorical("schedule", {"cosine", "constant"})).schedule == constant);
    CHECK(test::thrown_by([&] { return none.categorical("schedule", {"cosin"}); }) ==
          Has{"[search-values] cosin: the enum"});
    CHECK(test::thrown_by([&] { return none.duration("optimizer.warmup", 1ms, 1s); }) == Has{"[search-type]"});
    CHECK(test::thrown_by([&] { return none.duration("optimizer.rate", 1s, 2s); }) == Has{"[search-type]"});
    CHECK(test::thrown_by([&] { return none.discrete("schedule", {0}); }) == Has{"[search-type]"});
}

}  // namespace typed_arguments_test
