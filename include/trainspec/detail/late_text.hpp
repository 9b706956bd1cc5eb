#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/detail/text.hpp>

namespace trainspec::detail {

/// Text with parts that become known only when a process starts, such as the index that a scheduler gives it.
///
/// One description of a variable can thus be written as its value, as shell code, or as a Kubernetes reference.
class LateText {
public:
    using Quote = std::string (*)(std::string_view);

    LateText() = default;
    LateText(std::string text) : LateText{Kind::literal, std::move(text)} {}
    LateText(const char* text) : LateText{std::string{text}} {}

    static LateText number(long long value) { return std::to_string(value); }

    /// The value of an environment variable.
    static LateText variable(std::string name) { return {Kind::variable, std::move(name)}; }

    /// The value of an arithmetic expression in a shell.
    static LateText computed(std::string expression) { return {Kind::computed, std::move(expression)}; }

    /// `left * factor + right`, where each side is one whole number. What is known already is worked out here.
    static LateText scaled_sum(const LateText& left, long long factor, const LateText& right) {
        const std::optional<long long> first = left.known_number();
        const std::optional<long long> second = right.known_number();
        if (first && second) return number(*first * factor + *second);
        if (first == 0) return right;
        if (factor == 1 && second == 0) return left;
        const std::string product = first ? std::to_string(*first * factor)
                                          : left.operand() + (factor == 1 ? "" : " * " + std::to_string(factor));
        return computed(product + " + " + right.operand());
    }

    friend LateText operator+(LateText left, const LateText& right) {
        right.for_each_part([&left](const Part& part) {
            Part& last = left.rest_.empty() ? left.first_ : left.rest_.back();
            if (part.kind == Kind::literal && last.kind == Kind::literal) {
                last.text += part.text;
            } else {
                left.rest_.push_back(part);
            }
        });
        return left;
    }

    [[nodiscard]] bool empty() const {
        return !has_part([](const Part& part) { return !part.text.empty(); });
    }

    /// True if only a shell can work it out.
    [[nodiscard]] bool needs_shell() const {
        return has_part([](const Part& part) { return part.kind == Kind::computed; });
    }

    /// The text itself, which must have no late part.
    [[nodiscard]] std::string known() const {
        if (!rest_.empty() || first_.kind != Kind::literal) throw std::logic_error{"the text is not known yet"};
        return first_.text;
    }

    /// One word of shell code.
    [[nodiscard]] std::string for_shell(Quote quote) const {
        std::string word;
        for_each_part([&](const Part& part) {
            word += part.kind == Kind::literal    ? quote(part.text)
                    : part.kind == Kind::variable ? "\"$" + part.text + '"'
                                                  : "$((" + part.text + "))";
        });
        return word;
    }

    /// A value in which Kubernetes or Vertex AI expands `$(NAME)`. It must not need a shell.
    [[nodiscard]] std::string with_references(Quote quote) const {
        std::string value;
        for_each_part(
            [&](const Part& part) { value += part.kind == Kind::literal ? quote(part.text) : "$(" + part.text + ')'; });
        return value;
    }

private:
    enum class Kind : unsigned char { literal, variable, computed };

    struct Part {
        Kind kind = Kind::literal;
        std::string text;
    };

    LateText(Kind kind, std::string text) : first_{kind, std::move(text)} {}

    template <class Visit>
    void for_each_part(const Visit& visit) const {
        visit(first_);
        for (const Part& part : rest_) visit(part);
    }

    [[nodiscard]] bool has_part(bool (*is_such)(const Part&)) const {
        return is_such(first_) || std::any_of(rest_.begin(), rest_.end(), is_such);
    }

    [[nodiscard]] std::optional<long long> known_number() const {
        return first_.kind == Kind::literal ? parse_number<long long>(first_.text) : std::nullopt;
    }

    [[nodiscard]] std::string operand() const {
        const std::string& text = first_.text;
        return text.find(' ') == std::string::npos ? text : '(' + text + ')';
    }

    Part first_;  // Most texts have no other, and so need no list.
    std::vector<Part> rest_;
};

/// An environment variable for a process that has yet to start.
struct LateVariable {
    std::string name;
    LateText value;
    bool is_default = false;  ///< A value that the process would inherit wins.
};

using LateVariables = std::vector<LateVariable>;

inline void append(LateVariables& variables, LateVariables more) {
    variables.insert(variables.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace trainspec::detail
