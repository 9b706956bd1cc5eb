#pragma once

#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>

namespace trainspec::detail::aws {

/// An answer of S3 or STS, or an element of one.
class Xml {
public:
    /// Text that is not XML, such as a proxy's error page, has no elements.
    explicit Xml(const std::string& text) {
        std::istringstream stream{text};
        try {
            boost::property_tree::read_xml(stream, tree_);
        } catch (const boost::property_tree::xml_parser_error&) {
            tree_.clear();
        }
    }

    /// The elements of that name, at any depth.
    [[nodiscard]] std::vector<Xml> all(const std::string& name) const {
        std::vector<Xml> found;
        collect(tree_, name, found);
        return found;
    }

    /// The text of the first element of that name. It is empty if there is none.
    [[nodiscard]] std::string text(const std::string& name) const {
        const std::vector<Xml> found = all(name);
        return found.empty() ? "" : found[0].tree_.data();
    }

private:
    using Tree = boost::property_tree::ptree;

    explicit Xml(const Tree* tree) : tree_{*tree} {}

    static void collect(const Tree& tree, const std::string& name, std::vector<Xml>& found) {
        for (const auto& [key, child] : tree) {
            if (key == name) found.push_back(Xml{&child});
            collect(child, name, found);
        }
    }

    Tree tree_;
};

}  // namespace trainspec::detail::aws
