# shellcheck shell=bash
# libFuzzer, for spec/fuzz.

package test clang /usr/bin/clang
package test libclang-rt-dev '/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer-*.a'
