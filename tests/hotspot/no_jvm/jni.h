/* All that hotspot.h needs of it. The sanitized builds look for no JDK. */
typedef const struct JNIInvokeInterface_ *JavaVM;
typedef void *jobject;
