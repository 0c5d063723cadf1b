// An order-processing service in miniature: it allocates, formats, parses, sorts, hashes, matches
// patterns, calls through interfaces and callbacks, and makes system calls.
//
// usage: shop CPU_SECONDS [THREADS]
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace shop {

using Random = std::mt19937;

struct Order {
  std::string customer, item;
  int quantity;
  double price;
};

std::string word(Random& random) {
  std::string text;
  for (int n = 4 + random() % 24; n > 0; n--) text += static_cast<char>('a' + random() % 9);
  return text;
}

std::vector<Order> takeOrders(Random& random, int count) {
  std::vector<Order> orders;
  while (count-- > 0)
    orders.push_back({word(random), word(random), static_cast<int>(random() % 50), random() % 9999 / 100.0});
  return orders;
}

struct Rule {
  virtual ~Rule() = default;
  virtual double apply(const Order& order) const = 0;
};

struct ListPrice : Rule {
  double apply(const Order& order) const override { return order.price * order.quantity; }
};

struct Loyalty : Rule {
  double apply(const Order& order) const override { return std::hash<std::string>()(order.customer) % 7; }
};

struct Freight : Rule {
  double apply(const Order& order) const override { return std::log1p(order.quantity) + std::sqrt(order.price); }
};

struct Sum : Rule {
  std::unique_ptr<Rule> left, right;
  double apply(const Order& order) const override { return left->apply(order) + right->apply(order); }
};

struct Best : Sum {
  double apply(const Order& order) const override { return std::min(left->apply(order), right->apply(order)); }
};

std::unique_ptr<Rule> makeRule(Random& random, int depth) {
  switch (random() % (depth > 0 ? 9 : 3)) {
    case 0: return std::make_unique<ListPrice>();
    case 1: return std::make_unique<Loyalty>();
    case 2: return std::make_unique<Freight>();
  }
  std::unique_ptr<Sum> rule = random() % 2 ? std::make_unique<Sum>() : std::make_unique<Best>();
  rule->left = makeRule(random, depth - 1);
  rule->right = makeRule(random, depth - 1);
  return rule;
}

double price(Random& random, const std::vector<Order>& orders) {
  auto rule = makeRule(random, 6);
  double total = 0;
  for (const Order& order : orders) total += rule->apply(order);
  return total;
}

std::string invoice(const std::vector<Order>& orders) {
  std::ostringstream out;
  for (size_t i = 0; i < orders.size(); i += 4) {
    char amount[32];
    std::snprintf(amount, sizeof amount, "%d", orders[i].quantity);
    out << orders[i].customer << '@' << orders[i].item << ' ' << amount << ' ' << orders[i].price << '\n';
  }
  return out.str();
}

size_t audit(const std::string& text) {
  static const std::regex line(R"(([a-e]+|[f-i]+)+@(\w+) (\d+) \d+(\.\d+)?)");
  std::istringstream in(text);
  size_t total = 0;
  std::smatch match;
  std::string row;
  for (int n = 0; n < 6 && std::getline(in, row); n++)
    if (std::regex_match(row, match, line)) total += std::stoi(match[3]);
  return total;
}

int byItem(const void* a, const void* b) {
  return (*static_cast<const Order* const*>(a))->item.compare((*static_cast<const Order* const*>(b))->item) < 0 ? -1 : 1;
}

size_t rank(std::vector<Order> orders) {
  std::sort(orders.begin(), orders.end(), [](const Order& a, const Order& b) { return a.customer < b.customer; });
  std::stable_sort(orders.begin(), orders.end(), [](const Order& a, const Order& b) { return a.price < b.price; });
  std::vector<const Order*> shelf;
  for (const Order& order : orders) shelf.push_back(&order);
  std::qsort(shelf.data(), shelf.size(), sizeof shelf[0], byItem);
  return shelf[0]->item.size();
}

size_t tally(const std::vector<Order>& orders) {
  std::unordered_map<std::string, int> stock;
  std::map<std::string, std::vector<double>> accounts;
  for (const Order& order : orders) {
    stock[order.item] += order.quantity;
    accounts[order.customer.substr(0, 3)].push_back(order.price);
  }
  return stock.size() + accounts.size();
}

size_t archive(const std::string& text) {
  static std::mutex lock;
  std::lock_guard<std::mutex> held(lock);
  int file = open("/dev/null", O_WRONLY);
  size_t written = 0;
  for (size_t at = 0; at + 128 <= text.size(); at += 128) written += write(file, &text[at], 128);
  close(file);
  return written;
}

// Requests reach the same work by many routes, as they do through a real service's layers.
using Handler = std::function<size_t()>;
size_t route(Random& random, int hops, const Handler& handler);

template <int Layer>
__attribute__((noinline)) size_t middleware(Random& random, int hops, const Handler& handler) {
  return route(random, hops - 1, handler) + Layer;
}

size_t route(Random& random, int hops, const Handler& handler) {
  if (hops == 0) return handler() + 1;
  switch (random() % 3) {
    case 0: return middleware<1>(random, hops, handler) * 3;
    case 1: return middleware<2>(random, hops, handler) * 5;
    default: return middleware<3>(random, hops, handler) * 7;
  }
}

void serve(unsigned seed, double seconds) {
  Random random(seed);
  size_t checksum = 0;
  while (std::clock() < seconds * CLOCKS_PER_SEC) {
    std::vector<Order> orders;
    std::string text;
    const Handler steps[] = {
        [&] { return (orders = takeOrders(random, 100 + random() % 200)).size(); },
        [&] { return static_cast<size_t>(price(random, orders)); },
        [&] { return (text = invoice(orders)).size(); },
        [&] { return audit(text); },
        [&] { return rank(orders); },
        [&] { return tally(orders); },
        [&] { return archive(text); },
    };
    for (const Handler& step : steps) checksum += route(random, random() % 3, step);
  }
  std::printf("%zu\n", checksum);
}

}  // namespace shop

int main(int argc, char** argv) {
  double seconds = argc > 1 ? std::atof(argv[1]) : 1;
  std::vector<std::thread> threads;
  for (int i = 1; i < (argc > 2 ? std::atoi(argv[2]) : 2); i++) threads.emplace_back(shop::serve, i, seconds);
  shop::serve(0, seconds);
  for (std::thread& thread : threads) thread.join();
}
