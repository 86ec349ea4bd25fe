// Tests what the C++ wrapper adds. The conformance driver works the rest of it.
#include <sys/stat.h>

#include <future>
#include <seatlease.hpp>

#include "check.h"

using namespace std::chrono_literals;

namespace {

seatlease::Options usual() { return {setting("TEST_URL"), setting("TEST_PUBLIC_KEYS"), "editor", setting("TEST_KEY")}; }

template <class Work> seatlease::Error failure_of(Work work) {
    try {
        (void)work();
    } catch (const seatlease::Error &error) {
        return error;
    }
    fail(__FILE__, __LINE__, "an Error was expected");
}

void a_seat_is_released_when_it_is_replaced_or_destroyed() {
    seatlease::Client client(usual());
    {
        auto seat = client.acquire();
        seat = client.acquire({{{"hpc", 5}}});
        auto pool = client.pool();
        CHECK(pool.own.used == 0 && pool.features.at("hpc").used == 5);
        CHECK(failure_of([&] { return client.acquire({{{"hpc", 5}}}); }).feature == "hpc");
    }
    CHECK(client.pool().holders.empty());
}

void awaiting_the_end_tells_its_three_outcomes_apart() {
    auto seat = seatlease::Client(usual()).acquire();
    CHECK(!seat.await_end(0s));
    seatlease::Cancel cancel;
    cancel.trigger();
    CHECK(failure_of([&] { return seat.await_end({1h, cancel}); }).code == SEATLEASE_CANCELLED);
    auto end = std::async(std::launch::async, [&] { return seat.await_end(); });
    seat.close();
    CHECK(end.get().value().code == SEATLEASE_CLOSED);
}

void a_callback_may_destroy_its_own_client() {
    std::optional<seatlease::Client> client;
    std::promise<void> destroyed;
    auto options = usual();
    options.on_change = [&](const seatlease::Status &status) {
        if (status.state != SEATLEASE_STATE_ENDED) return;
        client.reset();
        destroyed.set_value();
    };
    client.emplace(options);
    client->acquire().close();
    destroyed.get_future().wait();
    CHECK(!client);
}

void a_loan_covers_only_its_features() {
    auto options = usual();
    options.borrow_file = setting("TEST_BORROW_FILE");
    options.machine_id = "laptop";
    seatlease::Client online(options);
    CHECK(online.borrow({{{"hpc", 4}}}, 1h).features.at("hpc") == 4);
    options.urls.clear();
    seatlease::Client offline(options);
    CHECK(offline.acquire({{{"hpc", 2}}}).status().lease.value().borrowed);
    CHECK(failure_of([&] { return offline.acquire({{{"hpc", 5}}}); }).code == SEATLEASE_NOT_BORROWED);
    online.return_loan();
    CHECK(online.pool().holders.empty());
}

void a_loan_that_cannot_be_saved_is_a_file_error() {
    auto options = usual();
    // A folder is in the place of the lock file, which stops root too.
    options.borrow_file = setting("TEST_BORROW_FILE");
    CHECK(mkdir((options.borrow_file + ".lock").c_str(), 0700) == 0);
    options.machine_id = "laptop";
    CHECK(failure_of([&] { return seatlease::Client(options).borrow({}, 1h); }).code == SEATLEASE_FILE_ERROR);
}

void a_refused_charge_has_the_balance() {
    seatlease::Client client(usual());
    CHECK(client.charge({"renders", 3}).charged == 3);
    auto error = failure_of([&] { return client.charge({"renders", 8}); });
    CHECK(error.code == SEATLEASE_INSUFFICIENT_CREDITS && error.available == 7);
}

} // namespace

int main(int argc, char **argv) {
    static const test_case cases[] = {
        CASE(a_seat_is_released_when_it_is_replaced_or_destroyed),
        CASE(awaiting_the_end_tells_its_three_outcomes_apart),
        CASE(a_callback_may_destroy_its_own_client),
        CASE(a_loan_covers_only_its_features),
        CASE(a_loan_that_cannot_be_saved_is_a_file_error),
        CASE(a_refused_charge_has_the_balance),
        {nullptr, nullptr},
    };
    return run_case(cases, argc > 1 ? argv[1] : nullptr);
}
