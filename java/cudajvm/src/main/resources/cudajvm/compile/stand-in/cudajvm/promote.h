// Lets a math function take integers and mixed types, which it computes in double as <cmath> does.
#pragma once

template <class __T> struct __cudajvm_number {};
#define __CUDAJVM_NUMBER(__T) template <> struct __cudajvm_number<__T> { typedef double __type; };
__CUDAJVM_NUMBER(bool) __CUDAJVM_NUMBER(char) __CUDAJVM_NUMBER(signed char) __CUDAJVM_NUMBER(unsigned char)
__CUDAJVM_NUMBER(short) __CUDAJVM_NUMBER(unsigned short) __CUDAJVM_NUMBER(int) __CUDAJVM_NUMBER(unsigned)
__CUDAJVM_NUMBER(long) __CUDAJVM_NUMBER(unsigned long) __CUDAJVM_NUMBER(long long)
__CUDAJVM_NUMBER(unsigned long long) __CUDAJVM_NUMBER(float) __CUDAJVM_NUMBER(double)

// Where all arguments are float or all are double, the built-in function is no template, and so wins.
#define __CUDAJVM_PROMOTE(__f) \
  template <class... __T> __device__ auto __f(__T... __x) \
      -> decltype(__f(typename __cudajvm_number<__T>::__type(__x)...)) { \
    return __f(double(__x)...); \
  } \
  namespace std { using ::__f; }
