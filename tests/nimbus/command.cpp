#include <trainspec/main.hpp>
#include <trainspec/platform/nimbus/backend.hpp>

int main(int argc, char** argv) { return trainspec::main(argc, argv); }
