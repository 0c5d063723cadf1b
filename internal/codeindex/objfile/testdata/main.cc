#include "shapes.h"

int main(int argc, char **) { return shapes::measure(shapes::wrap(argc)) + shapes::Box<int>{argc}.volume(); }
