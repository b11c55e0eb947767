// Where a process listens on TCP: an address of either IP version, and the ports that it may take.
#pragma once

#include <netinet/in.h>

#include "base/text.h"

// In numbers, without brackets. "*" is all of a host's.
typedef struct {
    char text[INET6_ADDRSTRLEN];
} Address;

bool address_is_loopback(const char *address);

// "10.0.0.1:7700", "[::1]:7700".
Text address_with_port(const char *address, int port);

// Readies a ZeroMQ socket for the address, and returns the endpoint. Port 0 is any.
Text address_endpoint(void *socket, const char *address, int port);

// All zero for any port.
typedef struct {
    int32_t first, last;
    int32_t reserved; // is not taken, should it lie between them
} PortRange;

int32_t port_range_count(PortRange ports);
