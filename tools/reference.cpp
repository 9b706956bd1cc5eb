// Prints the parts of the manual that follow from the options' descriptions:
//
//   reference options > docs/reference/options.md
//   reference schema > docs/reference/job.schema.json

#include <algorithm>
#include <exception>
#include <initializer_list>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include <trainspec/json.hpp>

namespace {

using namespace trainspec::detail;
using Members = std::initializer_list<std::pair<const std::string, Json>>;

Json of_type(const char* name) { return {{"type", name}}; }

Json list_of_items(const Json& item) { return {{"type", "array"}, {"items", item}}; }

Json map_to(const Json& value) { return {{"type", "object"}, {"additionalProperties", value}}; }

Json object_with(const Json& members) {
    return {{"type", "object"}, {"additionalProperties", false}, {"properties", members}};
}

Json object_of(Members members) { return object_with(Json::object_t{members}); }

template <class Names>
Json one_of(const Names& names) {
    Json all = Json::array();
    for (const std::string_view name : names) all.push_back(name);
    return {{"enum", all}};
}

Json schema_of(const OptionInfo& option) {
    const Json text = of_type("string");
    const Json word = {{"type", Json::array({"string", "number", "boolean"})}};
    Json fields = Json::object();
    for (const std::string_view field : split(option.fields, ' ')) fields[std::string{field}] = word;
    switch (option.form) {
        case Form::toggle: return of_type("boolean");
        case Form::number:
        case Form::seconds: return of_type("integer");
        case Form::real: return of_type("number");
        case Form::choice: return one_of(split(option.fields, ' '));
        case Form::text: return of_type("string");
        case Form::words:
        case Form::texts: return list_of_items(word);
        case Form::places: return map_to(list_of_items(text));
        case Form::rows: return list_of_items(object_with(fields));
        default:
            return fields.size() == 1
                       ? map_to(word)
                       : Json{{"anyOf", Json::array({map_to(word), list_of_items(object_with(fields))})}};
    }
}

template <class Struct>
Json members_schema() {
    Json members;
    const Struct usual;
    for_each_member(usual, [&members]<class Member>(const char* key, const Member& member) {
        if constexpr (std::is_enum_v<Member>) {
            members[key] = one_of(choices_of(member).names);
        } else if constexpr (std::is_arithmetic_v<Member>) {
            members[key] = of_type(std::is_same_v<Member, bool> ? "boolean"
                                   : std::is_integral_v<Member> ? "integer"
                                                                : "number");
        } else {
            members[key]["anyOf"] = Json::array({one_of(model_names()), members_schema<trainspec::Transformer>()});
        }
    });
    return object_with(members);
}

Json cluster_schema() {
    const Json count = of_type("integer");
    const Json role = {{"$ref", "#/definitions/role"}};
    return object_of({{"chief", role},
                      {"workers", role},
                      {"nodes", role},
                      {"parameter_servers", role},
                      {"evaluator", role},
                      {"reduction_servers", role},
                      {"strategy", one_of(strategy_names)},
                      {"capacity", one_of(catalog::capacity_names)},
                      {"mesh", members_schema<trainspec::Mesh>()},
                      {"global_batch", count},
                      {"fast_network", of_type("boolean")},
                      {"deadline", of_type("string")},
                      {"deadline_seconds", count},
                      {"model", members_schema<trainspec::Model>()}});
}

Json job_schema() {
    const Json text = of_type("string");
    const Json count = of_type("integer");
    const Json number = of_type("number");
    const Json rows = list_of_items(of_type("object"));
    Json members = Json::object_t{{"format", {{"const", job_format}}},
                                  {"version", {{"const", job_version}}},
                                  {"platform", one_of(listed_platform_names())},
                                  {"cluster", cluster_schema()},
                                  {"site", object_of({{"base", text},
                                                      {"region", text},
                                                      {"quotas", map_to(count)},
                                                      {"max_hourly_cost", number},
                                                      {"strict", of_type("boolean")},
                                                      {"allow", list_of_items(of_type("string"))},
                                                      {"machines", rows},
                                                      {"attachments", rows},
                                                      {"prices", rows}})}};
    for_each_option([&](const OptionInfo& option, const OptionGroup& /*group*/) {
        const auto add = [&](const std::string& key, Json schema) {
            if (*option.help != '\0') schema["description"] = option.help;
            members[key] = std::move(schema);
        };
        add(key_of(option), schema_of(option));
        if (option.form == Form::seconds)
            add(std::string{option.short_name()}, {{"type", Json::array({"string", "integer"})}});
    });
    Json schema = object_with(members);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#";
    schema["title"] = "A trainspec job";
    schema["required"] = Json::array({"format", "version", "cluster"});
    schema["definitions"]["role"] =
        object_of({{"replicas", count},
                   {"machine", text},
                   {"tpu", text},
                   {"cpu_cores", count},
                   {"memory_gb", number},
                   {"accelerator", one_of(accelerator_names())},
                   {"accelerator_count", count},
                   {"gpu_memory_gb", number},
                   {"network_gbps", number},
                   {"boot_disk", object_of({{"size_gb", count}, {"type", one_of(catalog::disk_type_names)}})}});
    return schema;
}

/// What the option's call takes.
std::string parameters_of(const OptionInfo& option) {
    switch (option.form) {
        case Form::toggle: return "";
        case Form::number: return "int";
        case Form::seconds: return "duration";
        case Form::real: return "double";
        case Form::choice: return option.enum_name;
        case Form::words: return "words...";
        default: break;
    }
    const bool is_one_text = option.form == Form::text || option.form == Form::texts;
    const auto count = is_one_text ? 1 : 1 + std::ranges::count(std::string_view{option.value}, '=');
    std::string texts;
    for (int i = 0; i != count; ++i)
        texts += fmt::format("{}{}", i == 0 ? "" : ", ", option.checks[i] != nullptr ? "LITERAL" : "text");
    return texts;
}

std::string options_page() {
    std::string page =
        "# Options\n\n"
        "This page is generated from the options' descriptions. A dot in the last column marks those that a project's\n"
        "[defaults](../jobs.md#set-defaults) may give. A `LITERAL` is a string that the compiler checks, or\n"
        "`runtime(text)`. The [API](api.md) has the few calls that have no flag.\n";
    for (const OptionGroup* group : listed_options) {
        page += fmt::format("\n## {}\n\n", group->title);
        if (*group->header != '\0') page += fmt::format("These are in `<{}>`.\n\n", group->header);
        page += "| C++ | Flag | In a job file | Meaning | Defaults |\n|---|---|---|---|---|\n";
        for (const OptionInfo* option : group->options) {
            if (*option->help == '\0') continue;
            std::string flag{option->flag != nullptr ? option->flag : option->short_name()};
            std::replace(flag.begin(), flag.end(), '_', '-');
            page += fmt::format("| `{}({})` | `--{}{}{}` | `{}` | {} | {} |\n", option->name, parameters_of(*option),
                                flag, *option->value == '\0' ? "" : " ", option->value, key_of(*option), option->help,
                                option->runs_nothing ? "•" : "");
        }
    }
    return page;
}

}  // namespace

int main(int argc, char** argv) try {
    std::cout << (argc > 1 && std::string_view{argv[1]} == "schema" ? to_text(job_schema()) : options_page());
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
