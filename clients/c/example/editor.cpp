#include <iostream>
#include <seatlease.hpp>

#include "public_keys.h" // defines PUBLIC_KEYS, from `seatlease keys --pem`

int main(int argc, char **argv) try {
    if (argc != 3) throw std::invalid_argument("usage: editor_cpp URL KEY");
    seatlease::Client client({argv[1], PUBLIC_KEYS, "editor", argv[2]});
    auto seat = client.acquire(); // Its destructor gives the seat back.
    while (seat.held() && std::cin.get() != EOF) { /* Do the licensed work here. */ }
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
