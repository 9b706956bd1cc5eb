#include <bit>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/args.hpp>
#include <trainspec/json.hpp>
#include <trainspec/spec.hpp>

#include "property.hpp"

using nlohmann::json;
using test::Has;
using Words = std::vector<std::string>;

namespace {

struct Settings {
    int epochs = 3;
    double learning_rate = 0.1;
    float dropout = 0.1F;
    std::uint8_t depth = 2;
    bool augment = true;
    std::string name = "base";
    std::filesystem::path data;
    std::optional<std::int64_t> seed = 7;
    std::vector<int> layers{128, 64};
    std::vector<std::string> tags;

    static constexpr ts::FieldHelp help[] = {{"epochs", "Passes over the data"}};

    bool operator==(const Settings&) const = default;
};

struct Defined {
    BOOST_HANA_DEFINE_STRUCT(Defined, (int, x), (std::optional<bool>, help));
};

}  // namespace

BOOST_HANA_ADAPT_STRUCT(Settings, epochs, learning_rate, dropout, depth, augment, name, data, seed, layers, tags);

namespace {

std::string refusal(const Words& words) {
    return test::thrown_by<ts::FormatError>([&] { return ts::from_argv<Settings>(words); });
}

}  // namespace

TEST_CASE("every field is one word") {
    CHECK(ts::to_argv(Settings{}) == Words{"--epochs=3", "--learning_rate=0.1", "--dropout=0.1", "--depth=2",
                                           "--augment=true", "--name=base", "--data=", "--seed=7", "--layers=[128,64]",
                                           "--tags=[]"});
    CHECK(ts::to_argv(Defined{}) == Words{"--x=0", "--no-help"});
}

TEST_CASE("flags read as people and tuners write them") {
    const auto read =
        ts::from_argv<Settings>({"--epochs", "-1", "--learning-rate=1e-3", "--depth=32.0", "--augment", "False",
                                 "--name", "a=b c", "--no-seed", "--layers", "1,2", "--tags=x,y", "--epochs=+5"});
    CHECK(ts::args_to_json(read) == json{{"epochs", 5},
                                         {"learning_rate", 0.001},
                                         {"dropout", 0.1F},
                                         {"depth", 32},
                                         {"augment", false},
                                         {"name", "a=b c"},
                                         {"data", ""},
                                         {"seed", nullptr},
                                         {"layers", {1, 2}},
                                         {"tags", json::array({"x", "y"})}});
    CHECK(ts::from_argv<Settings>({"--no-augment", "--augment", "--epochs=1"}).augment);
    CHECK(!ts::from_argv<Settings>({"--no-augment"}).augment);
}

TEST_CASE("a mistake is named") {
    CHECK(refusal({"--epoch=1"}) == "there is no flag --epoch; did you mean epochs?");
    CHECK(refusal({"--name", "--epochs=1"}) == "--name needs a value");
    CHECK(refusal({"3"}) == Has{"'3' is not a flag"});
    CHECK(refusal({"--no-epochs"}) == Has{"there is no flag"});
    for (const char* word : {"--epochs=1.5", "--epochs=", "--epochs=3x", "--epochs=+-3", "--epochs=2147483648",
                             "--depth=-1", "--depth=256", "--dropout=1e39", "--learning_rate=0,1", "--augment=maybe",
                             "--layers=[1.5]", "--layers=1,,2"}) {
        CHECK(refusal({word}) == Has{" takes "});
    }
    const auto of_json = [](const char* text) {
        return test::thrown_by<ts::FormatError>([&] { return ts::args_from_json<Settings>(json::parse(text)); });
    };
    CHECK(of_json(R"({"epoch": 1})") == Has{"did you mean epochs?"});
    CHECK(of_json(R"({"epochs": null})") == Has{"epochs must be a whole number"});
    CHECK(of_json(R"({"depth": 256})") == Has{"depth is out of range"});
    CHECK(of_json(R"({"layers": [1, "2"]})") == Has{"layers[1]"});
}

TEST_CASE("help shows each field with its default") {
    CHECK(ts::args_help<Settings>("train") == Has{"Passes over the data (default: 3)\n"});
    CHECK(ts::args_help<Settings>("train") == Has{"--layers [INTEGER,...]"});
}

TEST_CASE("any values come back bit for bit, through argv and through JSON text") {
    test::for_all(
        [](int epochs, std::uint64_t bits, std::uint32_t few_bits, bool flag, const std::vector<int>& layers) {
            Settings sent{epochs,
                          std::bit_cast<double>(bits * 0x9e3779b97f4a7c15),
                          std::bit_cast<float>(few_bits * 0x9e3779b9U),
                          255,
                          flag,
                          test::text_from("-=a \"\n,["),
                          test::text_from("/a -"),
                          std::nullopt,
                          layers,
                          {test::text_from(",\"\\]a"), ""}};
            if (flag) sent.seed = static_cast<std::int64_t>(bits);
            RC_PRE(!std::isnan(sent.learning_rate) && !std::isnan(sent.dropout));
            RC_ASSERT(ts::from_argv<Settings>(ts::to_argv(sent)) == sent);
            RC_ASSERT(ts::args_from_json<Settings>(json::parse(ts::args_to_json(sent).dump())) == sent);
        });
    using Limits = std::numeric_limits<double>;
    for (const double value :
         {-0.0, Limits::denorm_min(), Limits::lowest(), -Limits::infinity(), Limits::quiet_NaN()}) {
        Settings sent;
        sent.learning_rate = value;
        const auto bits = [](const Settings& settings) { return std::bit_cast<std::uint64_t>(settings.learning_rate); };
        CHECK(bits(ts::from_argv<Settings>(ts::to_argv(sent))) == bits(sent));
        CHECK(bits(ts::args_from_json<Settings>(json::parse(ts::args_to_json(sent).dump()))) == bits(sent));
    }
}

TEST_CASE("a credential in a variable or in a typed argument is refused, and the error does not repeat it") {
    const std::string key = "hf_" + std::string{"qWeRtYuIoPaSdFgHj"} + "qWeRtYuIoPaSdFgHj";
    const ts::Job job = ts::job(ts::checked<ts::Cluster{}.chief(ts::machine("n1-standard-4"))>, ts::command("train"));
    Settings settings;
    settings.name = key;
    for (const ts::Job& exposed : {job.with(ts::env("HF_TOKEN", key)), job.with(ts::args(ts::to_argv(settings)))}) {
        const std::string error = test::thrown_by<ts::InvalidSpec>([&exposed] { return ts::to_json(exposed); });
        CHECK(error == Has{"[secret-in-file]"});
        CHECK(error == Has{"secret("});
        CHECK(error.find("qWeRtY") == std::string::npos);
    }
    CHECK_NOTHROW(ts::to_json(job.with(ts::secret("HF_TOKEN", "env:HF_TOKEN"))));
}
