#include "comms/transport/address.h"

#include <string.h>

#include "comms/transport/sockets.h"

bool address_is_loopback(const char *address) {
    return text_starts_with(address, "127.") || text_equal(address, "::1");
}

Text address_with_port(const char *address, int port) {
    return text_format(strchr(address, ':') ? "[%s]:%d" : "%s:%d", address, port);
}

// With ZMQ_IPV6, "*" takes both versions, or IPv4 where the kernel has no other.
Text address_endpoint(void *socket, const char *address, int port) {
    if (socket)
        socket_set(socket, ZMQ_IPV6, strchr(address, ':') || text_equal(address, "*"));
    return text_format("tcp://%s", address_with_port(address, port).text);
}

int32_t port_range_count(PortRange ports) {
    return ports.last - ports.first + 1 -
           (ports.reserved >= ports.first && ports.reserved <= ports.last);
}
