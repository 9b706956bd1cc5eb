#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/tune/search.hpp>

// A search at run time, whether it came from a struct, from flags or from a file.

namespace trainspec::detail::tune {

/// A parameter's value, and the word that the trial is given for it.
struct Value {
    Json json;
    std::string word;

    static Value of(double number) {
        const bool is_whole =
            std::abs(number) <= 0x1p53 && static_cast<double>(static_cast<std::int64_t>(number)) == number;
        if (is_whole) return {static_cast<std::int64_t>(number), std::to_string(static_cast<std::int64_t>(number))};
        return {number, Codec<double>::to_word(number)};
    }
};

struct Parameter {
    std::string name;
    Kind kind{};
    Scale scale{};
    std::vector<Value> values = {};  ///< For a range, its two ends.

    [[nodiscard]] bool is_range() const { return kind == Kind::real || kind == Kind::integer; }
    [[nodiscard]] double least() const { return values.front().json.get<double>(); }
    [[nodiscard]] double most() const { return values.back().json.get<double>(); }
};

struct Study {
    std::vector<Parameter> parameters = {};
    std::string metric = {};
    bool maximizes = true;
    Algorithm algorithm{};
    int trials = 0;  ///< 0 if it was not given.
    int parallel = 1;
    std::uint64_t seed = 0;
    bool stops_early = true;
};

inline std::vector<Value> both_booleans() { return {{false, "false"}, {true, "true"}}; }

inline Study study_of(const Outline& outline) {
    Study study{{},
                std::string{outline.metric},
                outline.maximizes,
                outline.algorithm,
                outline.trials,
                outline.parallel,
                outline.seed,
                outline.stops_early};
    for (std::size_t i = 0; i != outline.size; ++i) {
        const Axis& axis = outline.axes[i];
        Parameter& parameter = study.parameters.emplace_back(Parameter{std::string{axis.name}, axis.kind, axis.scale});
        if (axis.kind == Kind::boolean) parameter.values = both_booleans();
        for (std::size_t j = 0; j != axis.size; ++j) {
            parameter.values.push_back(axis.kind == Kind::categorical ? Value{axis.words[j], std::string{axis.words[j]}}
                                                                      : Value::of(axis.numbers[j]));
        }
    }
    return study;
}

inline Json write_values(const std::vector<Value>& values) {
    Json json = Json::array();
    for (const Value& value : values) json.push_back({{"value", value.json}, {"word", value.word}});
    return json;
}

/// A value is null where Vertex AI has not told it.
inline std::vector<Value> read_values(const JsonReader& list) {
    std::vector<Value> values;
    for (const JsonReader& row : list.elements()) {
        const std::optional<JsonReader> value = row.find("value");
        values.push_back({value ? value->json() : Json{}, row.at("word").as<std::string>()});
    }
    return values;
}

inline Json write_study(const Study& study) {
    Json json = {{"metric", study.metric},
                 {"maximize", study.maximizes},
                 {"algorithm", algorithm_names[static_cast<int>(study.algorithm)]},
                 {"trials", study.trials},
                 {"parallel", study.parallel},
                 {"seed", study.seed},
                 {"early_stopping", study.stops_early},
                 {"parameters", Json::array()}};
    for (const Parameter& parameter : study.parameters) {
        json["parameters"].push_back({{"name", parameter.name},
                                      {"kind", kind_names[static_cast<int>(parameter.kind)]},
                                      {"scale", scale_names[static_cast<int>(parameter.scale)]},
                                      {"values", write_values(parameter.values)}});
    }
    return json;
}

inline Study read_study(const JsonReader& json) {
    Study study{{},
                json.at("metric").as<std::string>(),
                json.at("maximize").as<bool>(),
                json.at("algorithm").as_one_of<Algorithm>(algorithm_names),
                json.at("trials").as<int>(),
                json.at("parallel").as<int>(),
                json.at("seed").as<std::uint64_t>(),
                json.at("early_stopping").as<bool>()};
    for (const JsonReader& row : json.list("parameters")) {
        Parameter& parameter = study.parameters.emplace_back(Parameter{row.at("name").as<std::string>(),
                                                                       row.at("kind").as_one_of<Kind>(kind_names),
                                                                       row.at("scale").as_one_of<Scale>(scale_names)});
        parameter.values = read_values(row.at("values"));
    }
    return study;
}

}  // namespace trainspec::detail::tune
