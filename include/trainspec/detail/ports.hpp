#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstddef>
#include <vector>

#include <trainspec/detail/files.hpp>

namespace trainspec::detail {

/// Different TCP ports that are free now, on every address, since trainers often listen on all of them.
inline std::vector<int> free_ports(std::size_t count) {
    std::vector<Descriptor> held;  // Until all are chosen, so that none comes twice. Nothing listens on them.
    std::vector<int> ports;
    while (ports.size() != count) {
        const int socket = held.emplace_back(linux_calls::open_tcp_socket()).get();
        sockaddr_in address{};
        address.sin_family = AF_INET;
        socklen_t size = sizeof address;
        auto* generic = reinterpret_cast<sockaddr*>(&address);
        if (socket < 0 || ::bind(socket, generic, size) != 0 || ::getsockname(socket, generic, &size) != 0) {
            throw_errno("cannot find a free port");
        }
        ports.push_back(ntohs(address.sin_port));
    }
    return ports;
}

}  // namespace trainspec::detail
