# The vm back end's program. It is static, since it runs in any image, and pcsh holds it as data.

GUEST_SOURCES := $(wildcard src/guest/*.c) src/vm/frame.c src/exec/fd.c src/exec/program.c \
	src/linux/process_tree.c src/linux/supervisors.c

$(BUILD)/gen/pcsh-guest: $(GUEST_SOURCES) $(wildcard src/guest/*.h) src/vm/frame.h \
		src/exec/clock.h Makefile
	@mkdir -p $(@D)
	@echo "link $@"
	@$(filter-out $(SANITIZERS),$(COMPILE)) -static -s -Wl,--gc-sections -o $@ $(GUEST_SOURCES)

$(BUILD)/gen/guest_program.o: $(BUILD)/gen/pcsh-guest
	@printf '%s\n' '.section .note.GNU-stack,"",%progbits' '.section .rodata' \
		'.globl guest_program, guest_program_end' '.hidden guest_program, guest_program_end' \
		'guest_program: .incbin "$<"' 'guest_program_end:' | $(CC) -c -x assembler -o $@ -
